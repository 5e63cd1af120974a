// --fix frees conversations that the real servers refuse on every request.
import assert from "node:assert/strict";
import { test } from "node:test";

import { gateway } from "../kit.mjs";
import { recital, shared } from "./engines.mjs";
import { ask } from "./requests.mjs";

const call = (id) => ({ id, type: "function", function: { name: "read_file", arguments: '{"path":"a"}' } });
const turn = (...ids) => ({ role: "assistant", content: "", reasoning_content: "Look.", tool_calls: ids.map(call) });
const result = (id, content = "alpha") => ({ role: "tool", tool_call_id: id, content });

const histories = {
  "a result without its call": [result("a")],
  "a call without its result": [turn("a", "b"), result("a"), { role: "user", content: "Go on." }],
  "an assistant item between two calls": [
    turn("a"),
    { role: "assistant", content: "And." },
    turn("b"),
    result("a"),
    result("b"),
  ],
  "a result cut inside an emoji": [turn("a"), result("a", "😀".slice(0, 1))],
  "an empty list of calls and no content": [
    { role: "assistant", tool_calls: [] },
    { role: "user", content: "Go on." },
  ],
};

for (const server of ["sglang", "vllm"]) {
  for (const stream of [false, true]) {
    test(`${server}, ${stream ? "streamed" : "whole"}: a history is mended if it is refused, and only then`, async (t) => {
      const served = await gateway(t, shared(server), { flags: ["--fix", "--raw", "auto"] });
      const refused = [];
      for (const [name, history] of Object.entries(histories)) {
        const done = "Fine.</think>All done.";
        const messages = [{ role: "user", content: recital({ 0: done, 1: done, 2: done }).cue }, ...history];
        const send = (url) => ask(url, { protocol: "chat", stream }, "", { messages });
        const isRefused = (await send(shared(server))).status !== 200;
        if (isRefused) refused.push(name);
        for (const isFirst of [true, false]) {
          const got = await send(served.url);
          assert.equal(got.status, 200, `${name}: ${got.text}`);
          const { repairs = [], first_refusal } = served.exchanges().at(-1);
          assert.equal(
            repairs.some(({ kind }) => !/^reasoning|delta/.test(kind)),
            isRefused,
            name,
          );
          assert.equal(first_refusal !== undefined, isRefused && isFirst, name);
        }
      }
      t.diagnostic(`refused without --fix: ${refused.join("; ")}`);
      if (server === "sglang") assert.notDeepEqual(refused, []);
    });
  }
}
