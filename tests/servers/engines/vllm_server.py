"""vLLM's own server, with the scripted model in place of its engine core. It takes vLLM's flags."""

import asyncio
import importlib.util
import runpy
from types import SimpleNamespace

from scripted_model import generate
from transformers import AutoTokenizer
from vllm.platforms import current_platform
from vllm.v1.engine import EngineCoreOutput, EngineCoreOutputs, FinishReason
from vllm.v1.engine.core_client import EngineCoreClient

# With less, vLLM merges tokens into one chunk.
SECONDS_A_TOKEN = 0.002


class ScriptedCore:
    engine_ranks_managed = (0,)
    resources = SimpleNamespace(engine_dead=False, stop_requested=False)

    def __init__(self, vllm_config, *_, **__):
        # The server's own tokenizer fails with "Already borrowed" if another thread uses it too.
        self.tokenizer = AutoTokenizer.from_pretrained(vllm_config.model_config.tokenizer)
        self.outputs = asyncio.Queue()
        self.tasks = {}

    async def add_request_async(self, request):
        task = self.tasks[request.request_id] = asyncio.create_task(self.play(request))
        task.add_done_callback(lambda _: self.tasks.pop(request.request_id))

    async def play(self, request):
        ids = await asyncio.to_thread(generate, self.tokenizer, request.prompt_token_ids)
        *first, last = ids[: request.sampling_params.max_tokens]
        ending = FinishReason.STOP if len(first) + 1 == len(ids) else FinishReason.LENGTH
        for token, finish in [*((token, None) for token in first), (last, ending)]:
            await asyncio.sleep(SECONDS_A_TOKEN)
            output = EngineCoreOutput(request.request_id, [token], finish_reason=finish)
            self.outputs.put_nowait(EngineCoreOutputs(outputs=[output]))

    async def get_output_async(self):
        return await self.outputs.get()

    async def abort_requests_async(self, request_ids):
        for request_id in set(request_ids) & set(self.tasks):
            self.tasks[request_id].cancel()

    async def get_supported_tasks_async(self):
        return ("generate",)

    async def reset_mm_cache_async(self):
        pass

    def shutdown(self, timeout=None):
        pass


if __name__ == "__main__":
    # The CPU platform's own check is about kernels, and none runs here.
    type(current_platform).check_and_update_config = lambda *_: None
    EngineCoreClient.make_async_mp_client = ScriptedCore
    is_new = importlib.util.find_spec("vllm.entrypoints.launchers") is not None
    entry = "launchers.api_server.entry" if is_new else "openai.api_server"
    runpy.run_module(f"vllm.entrypoints.{entry}", run_name="__main__")
