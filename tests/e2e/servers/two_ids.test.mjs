// The old vLLM gives a streamed call of Responses one id in `output_item.done` and another in `response.completed`.
import assert from "node:assert/strict";
import { test } from "node:test";

import { block, gateway } from "../kit.mjs";
import { recital, shared } from "./engines.mjs";
import { ask, readCall, soundLoop, thought } from "./requests.mjs";

const way = { protocol: "responses", stream: true };
const isCall = (item) => item?.type === "function_call";
const takers = {
  first: (events) => events.find(({ type, item }) => type === "response.output_item.done" && isCall(item)).item,
  last: (events) => events.at(-1).response.output.find(isCall),
};
const withResult = (call) => [call, { type: "function_call_output", call_id: call.call_id, output: "alpha" }];

function outcome(served) {
  const { verdict, exchanges, findings } = served.diagnose();
  return [verdict, exchanges, ...findings.map(({ code, boundary }) => `${code} at ${boundary}`)];
}

for (const server of ["vllm", "sglang"]) {
  test(`${server} keeps a call's id`, async () => {
    const { events } = await ask(shared(server), way, recital(soundLoop).cue);
    assert.equal(takers.first(events).call_id, takers.last(events).call_id);
  });
}

for (const [name, take] of Object.entries(takers)) {
  test(`a client that takes the ${name} id is not blamed, and --fix finds its turn after compaction`, async (t) => {
    // That release does not think on Responses, and cuts its stream if any text comes before a call.
    const { cue } = recital({ ...soundLoop, 0: thought + block(readCall).trimStart() });
    const before = await gateway(t, shared("vllm-old"), { flags: ["--fix"] });
    const { events } = await ask(before.url, way, cue);
    assert.notEqual(takers.first(events).call_id, takers.last(events).call_id);

    await ask(before.url, way, "", { input: [{ role: "user", content: cue }, ...withResult(take(events))] });
    assert.deepEqual(outcome(before), ["healthy", 2, "id-changed at parser"]);

    // A turn that --fix did not find would be reported as reasoning-unknown, in a conversation of its own.
    await before.stop();
    const restarted = await gateway(t, shared("vllm-old"), { flags: ["--fix"], store: before.store });
    const summary = { role: "user", content: `A summary of the work so far. ${cue}` };
    await ask(restarted.url, way, "", { input: [summary, ...withResult(take(events))] });
    assert.deepEqual(outcome(restarted), ["healthy", 3, "id-changed at parser", "history-rewritten at history"]);
  });
}
