"""Holds the hosted contract and `--fix` to deepseek-recipe, DeepSeek's own validator, and to real recordings.

To see the request behind a seed that a failure names: `python -c "import random_requests as r; print(r.case(SEED))"`.
"""

import copy
import json
import re
from urllib.parse import urlsplit

import pytest
import random_requests
import recipe_oracle as oracle
from recipe_refusals import KINDS, SCHEMAS
from recipe_rig import PATHS, ROOT, Upstream, report, started

REQUESTS = 10_000
RECORDINGS = ROOT.parent / "shared/recordings"


def without_strict_tools(body):
    """Outside /beta, Chat ignores `strict`, which deepseek-recipe always obeys.

    A recording decides this. In pai-test_deepseek-test_deepseek_deferred_capability_with_thinking.jsonl, the real API
    twice accepts strict tools beside others there. The flag's type is still checked.
    """
    body = copy.deepcopy(body)
    for tool in body["tools"] if isinstance(body.get("tools"), list) else []:
        function = tool.get("function") if isinstance(tool, dict) else None
        if isinstance(function, dict) and function.get("strict") is True:
            function["strict"] = False
    return body


def as_hosted_reads(case):
    return without_strict_tools(case.body) if case.protocol == "chat" and not case.is_beta else case.body


def comparable(message):
    """A refusal without the parts that are not the API's own: all else is compared to the letter."""
    if message is None:
        return None
    # The real API starts with these words and a path, as rig-*_audio_part_reaches_the_wire.jsonl shows.
    message = re.sub(r"^Failed to deserialize .*? type: ([\w.\[\]]+: )?(?=\w+ )", "invalid request body: ", message)
    # deepseek-recipe names its own Rust types and fields in a complaint about a value's type.
    message = re.sub(r"field `[\w$]+`: ", "", message)
    return re.sub(r"invalid (?:type|value): (.*), expected .*", r"invalid: \1", message, flags=re.S)


def agrees(case, ours, theirs):
    if comparable(ours) == comparable(theirs):
        return True
    # Of several calls without an output, deepseek-recipe names one at random.
    is_random = ours and theirs and theirs.startswith("No tool output found")
    return is_random and any(oracle.refusal(case.protocol, case.body) == ours for _ in range(200))


def refusal_from(simulator, path, body):
    status, answer = simulator.post(path, body)
    assert status in (200, 400), answer
    return json.loads(answer)["error"]["message"] if status == 400 else None


@pytest.fixture(scope="module")
def simulator():
    with started("simulate", "--server", "deepseek") as client:
        yield client


@pytest.fixture(scope="module")
def judged():
    """Each request, with the fault that deepseek-recipe tells first, or None."""
    cases = map(random_requests.case, range(REQUESTS))
    return [(case, oracle.refusal(case.protocol, as_hosted_reads(case))) for case in cases]


@pytest.fixture(scope="module")
def recorded():
    """The exchanges with the real API, as (file, path, request, error message or None)."""
    if not RECORDINGS.is_dir():
        pytest.skip("../shared is absent")
    exchanges = []
    for file in sorted(RECORDINGS.glob("*.jsonl")):
        for line in map(json.loads, file.read_bytes().splitlines()):
            url = urlsplit(line.get("url", ""))
            if url.hostname == "api.deepseek.com" and line["status"] in (200, 400):
                error = line["response"]["error"]["message"] if line["status"] == 400 else None
                exchanges.append((file.name, url.path, line["request"], error))
    assert len(exchanges) > 100
    return exchanges


@pytest.mark.parametrize("protocol", KINDS)
def test_the_requests_reach_every_refusal_and_many_are_accepted(judged, protocol):
    faults = [fault for case, fault in judged if case.protocol == protocol]
    assert 0.4 < faults.count(None) / len(faults) < 0.6
    messages = set(faults) - {None}
    kinds = [re.compile(kind) for kind in KINDS[protocol]]
    assert [kind.pattern for kind in kinds if not any(map(kind.search, messages))] == []
    assert [message for message in messages if not any(kind.search(message) for kind in kinds)] == []


def test_the_requests_reach_every_fault_of_a_schema(judged):
    assert [kind for kind in SCHEMAS if not any(re.search(kind, fault or "") for _, fault in judged)] == []


def test_the_contract_tells_the_same_first_fault(simulator, judged):
    failures = []
    for case, theirs in judged:
        ours = refusal_from(simulator, "/beta/chat/completions" if case.is_beta else PATHS[case.protocol], case.body)
        if not agrees(case, ours, theirs):
            failures.append({"seed": case.seed, "ours": ours, "theirs": theirs})
    assert not failures, report(failures)


def cause(message):
    """Without the list of what was expected, which has grown since the recordings."""
    return message and message.split(", expected")[0]


def test_the_contract_agrees_with_the_recordings(simulator, recorded):
    # The simulator accepts any model's name. It also takes images, as the API does since V4.1.
    is_not_simulated = re.compile(r"Model Not Exist|supported API model names|unknown variant `image_url`").search
    for file, path, request, error in recorded:
        if not is_not_simulated(error or ""):
            assert cause(refusal_from(simulator, path, request)) == cause(error), file


def changed_by_fix(requests):
    """The names of those of (name, path, body) that `--fix` does not pass on as they are."""
    with (
        Upstream() as upstream,
        started("serve", "--fix", "--server", "deepseek", "--upstream", upstream.url) as gateway,
    ):
        return [name for name, path, body in requests if gateway.post(path, body)[0] != 200 or upstream.body != body]


def test_fix_leaves_alone_what_the_real_api_accepted(recorded):
    accepted = [(file, path, request) for file, path, request, error in recorded if not error]
    # Reasoning that a client sends under two names goes out under one.
    once = [each for each in accepted if not any("reasoning" in turn for turn in each[2].get("messages", []))]
    assert changed_by_fix(once) == []


def test_fix_leaves_alone_what_deepseek_recipe_accepts():
    cases = [random_requests.case(seed, error_rate=0) for seed in range(1500)]
    accepted = [case for case in cases if not oracle.refusal(case.protocol, as_hosted_reads(case))]
    assert changed_by_fix([(case.seed, PATHS[case.protocol], case.body) for case in accepted]) == []
