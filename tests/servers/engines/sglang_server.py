"""SGLang's own server, with the scripted model in place of its scheduler. It takes SGLang's flags."""

import sys
from array import array
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from unittest.mock import MagicMock

import msgspec
import zmq
from scripted_model import generate


class KernelStubs(MetaPathFinder, Loader):
    """The server imports GPU kernels that it never calls here."""

    def find_spec(self, name, *_):
        return ModuleSpec(name, self, is_package=True) if name.partition(".")[0] == "sgl_kernel" else None

    def exec_module(self, module):
        module.__getattr__ = MagicMock().__getattr__


# The server's child processes import this module too.
sys.meta_path.insert(0, KernelStubs())

from sglang.srt.entrypoints.http_server import launch_server  # noqa: E402
from sglang.srt.managers import io_struct  # noqa: E402
from sglang.srt.server_args import prepare_server_args  # noqa: E402
from transformers import AutoTokenizer  # noqa: E402


def finish_reason(tokenizer, ids, sampling):
    if ids[-1] == tokenizer.eos_token_id:
        return {"type": "stop", "matched": ids[-1]}
    for stop in sampling.stop_strs or ():
        if stop in tokenizer.decode(ids):
            return {"type": "stop", "matched": stop}
    return {"type": "length", "length": len(ids)} if len(ids) == sampling.max_new_tokens else None


def batch(request, new_ids, count, finish):
    sampling = request.sampling_params
    values = {
        "rids": request.rid,
        "http_worker_ipcs": None,
        "decode_ids": array("q", new_ids),
        "output_ids": array("q", new_ids),
        "decoded_texts": "",
        "read_offsets": 0,
        "finished_reasons": finish,
        "skip_special_tokens": sampling.skip_special_tokens,
        "spaces_between_special_tokens": sampling.spaces_between_special_tokens,
        "no_stop_trim": sampling.no_stop_trim,
        "prompt_tokens": len(request.input_ids),
        "completion_tokens": count,
        "reasoning_tokens": 0,
        "cached_tokens": 0,
        "retraction_counts": 0,
    }
    if request.return_logprob:
        values |= {"output_token_logprobs_val": [0.0] * len(new_ids), "output_token_logprobs_idx": new_ids}
    unused = {field.name: None for field in msgspec.structs.fields(io_struct.BatchTokenIDOutput) if field.required}
    return io_struct.BatchTokenIDOutput(**unused | {name: [value] for name, value in values.items()})


def play(tokenizer, request):
    ids = generate(tokenizer, request.input_ids)
    sent = 0
    for count in range(1, len(ids) + 1):
        finish = finish_reason(tokenizer, ids[:count], request.sampling_params)
        if finish or request.stream:
            yield batch(request, ids[sent:count], count, finish)
            sent = count
        if finish:
            return


def scripted_scheduler(server_args, ports, *rest, **_):
    tokenizer = AutoTokenizer.from_pretrained(server_args.model_path)
    context = zmq.Context()
    requests, to_detokenizer, to_server = (context.socket(kind) for kind in (zmq.PULL, zmq.PUSH, zmq.PUSH))
    requests.connect(ports.scheduler_input_ipc_name)
    to_detokenizer.connect(ports.detokenizer_ipc_name)
    to_server.connect(ports.tokenizer_ipc_name)
    limit = server_args.context_length
    pipe = next(each for each in rest if hasattr(each, "send"))
    pipe.send({"status": "ready", "max_total_num_tokens": limit, "max_req_input_len": limit, "startup_time": None})
    while True:
        request = io_struct.sock_recv(requests)
        if isinstance(request, io_struct.GetInternalStateReq):
            io_struct.sock_send(to_server, io_struct.GetInternalStateReqOutput(internal_state={}))
        elif isinstance(request, io_struct.TokenizedGenerateReqInput):
            for output in play(tokenizer, request):
                io_struct.sock_send(to_detokenizer, output)


if __name__ == "__main__":
    arguments = prepare_server_args(sys.argv[1:])
    arguments.resolve_once()
    launch_server(arguments, run_scheduler_process_func=scripted_scheduler)
