// The real Ollama behind the gateway.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";

import { block, gateway, program, report, scratch } from "../kit.mjs";
import { jsonCall, ollama } from "./ollama.mjs";
import { ask, everyWay, nameOf, readCall } from "./requests.mjs";

// Ollama shows no prompt for Messages or Responses. So the thought holds a cue, and the model's second answer says
// whether the cue was in its prompt.
const thought = "I will look for #Zanzibar in the notes.";
const url = await ollama(
  { after },
  {
    "": {
      0: `${thought}</think>${jsonCall("read_file", { path: "a.txt" })}`,
      1: "Why did I ask?</think>I forgot my thought.",
    },
    "#Zanzibar": { 0: "Never recited.</think>Nor is this.", 1: "As planned.</think>I remember it." },
    "#dsml": { 0: `This is V4.</think>${block(readCall)}` },
    "#unclosed": { 0: `No end of the thought.\n${block(readCall)}` },
  },
);

const question = { role: "user", content: "Read the notes." };
const textOf = (answer) =>
  answer.events
    .map((event) => event.choices?.[0]?.delta?.content ?? event.delta?.text ?? event.delta ?? "")
    .filter((piece) => typeof piece === "string")
    .join("") + answer.text;
const remembers = (answer) => /I (remember|forgot)/.exec(textOf(answer))[1] === "remember";
const idOf = (answer) => /"(call_\w+)"/.exec(answer.text)[1];
const outputOf = (answer) => (answer.events.at(-1).response ?? answer.events[0]).output;
const findingsOf = ({ findings }) => findings.map(({ code, repaired }) => (repaired ? `repaired ${code}` : code));

/** The history after `first`, from a client that keeps the reasoning or drops it. */
const histories = {
  chat(first, keeps) {
    const call = { id: idOf(first), type: "function", function: { name: "read_file", arguments: '{"path":"a.txt"}' } };
    const turn = { role: "assistant", content: "", tool_calls: [call], ...(keeps && { reasoning: thought }) };
    return { messages: [question, turn, { role: "tool", tool_call_id: call.id, content: "alpha" }] };
  },
  messages(first, keeps) {
    const call = { type: "tool_use", id: idOf(first), name: "read_file", input: { path: "a.txt" } };
    const turn = { role: "assistant", content: keeps ? [{ type: "thinking", thinking: thought }, call] : [call] };
    const result = { role: "user", content: [{ type: "tool_result", tool_use_id: call.id, content: "alpha" }] };
    return { messages: [question, turn, result] };
  },
  responses(first, keeps, edit = (item) => item) {
    const [reasoning, call] = outputOf(first);
    const result = { type: "function_call_output", call_id: call.call_id, output: "alpha" };
    return { input: [question, ...(keeps ? [edit(reasoning)] : []), call, result] };
  },
};

async function loop(t, way, flags, ...client) {
  const served = await gateway(t, url, { flags });
  const first = await ask(served.url, way, question.content);
  const second = await ask(served.url, way, "", histories[way.protocol](first, ...client));
  const verdict = served.diagnose();
  assert.deepEqual([verdict.verdict, verdict.exchanges, verdict.calls], ["healthy", 2, 1]);
  return { served, seen: [remembers(second), ...findingsOf(verdict)] };
}

for (const way of everyWay) {
  test(`${nameOf(way)}: kept reasoning reaches the prompt, dropped reasoning is reported, and --fix restores it`, async (t) => {
    assert.deepEqual((await loop(t, way, [], true)).seen, [true]);
    assert.deepEqual((await loop(t, way, ["--fix"], true)).seen, [true]);
    assert.deepEqual((await loop(t, way, [], false)).seen, [false, "reasoning-dropped"]);
    assert.deepEqual((await loop(t, way, ["--fix"], false)).seen, [true, "repaired reasoning-dropped"]);
  });

  for (const [cue, code] of [
    ["#dsml", "invoke-not-parsed"],
    ["#unclosed", "invoke-in-reasoning"],
  ]) {
    test(`${nameOf(way)}: DSML, which Ollama does not parse, is ${code}, and can be recovered`, async (t) => {
      const plain = await gateway(t, url);
      await ask(plain.url, way, cue);
      const verdict = plain.diagnose();
      assert.deepEqual([verdict.verdict, verdict.boundary, ...findingsOf(verdict)], ["broken", "parser", code]);

      const recovering = await gateway(t, url, { flags: ["--recover-calls"] });
      assert.match((await ask(recovering.url, way, cue)).text, /call_tt_/);
      assert.deepEqual(findingsOf(recovering.diagnose()), [`repaired ${code}`]);
    });
  }
}

test("of a reasoning item, only encrypted_content reaches the prompt", async (t) => {
  const way = { protocol: "responses", stream: false };
  const seen = async (flags, members) =>
    (await loop(t, way, flags, true, (item) => ({ type: item.type, id: item.id, summary: [], ...members }))).seen;
  const summary = [{ type: "summary_text", text: thought }];
  const content = [{ type: "reasoning_text", text: thought }];

  for (const flags of [[], ["--fix"]]) assert.deepEqual(await seen(flags, { encrypted_content: thought }), [true]);
  assert.deepEqual(await seen([], { summary }), [false, "reasoning-dropped"]);
  assert.deepEqual(await seen(["--fix"], { summary }), [true, "repaired reasoning-dropped"]);
  assert.deepEqual(await seen([], { content }), [false, "reasoning-renamed"]);
  assert.deepEqual(await seen(["--fix"], { content }), [true, "repaired reasoning-renamed"]);
});

test("a bundle hides the reasoning of a Responses stream, and keeps the verdict", async (t) => {
  for (const keeps of [true, false]) {
    const { served, seen } = await loop(t, { protocol: "responses", stream: true }, [], keeps);
    const folder = join(scratch(), "bundle");
    execFileSync(program, ["bundle", "--store", served.store, "--output", folder], { stdio: "pipe" });
    for (const name of readdirSync(folder)) assert.doesNotMatch(readFileSync(join(folder, name), "utf8"), /zibar|Zanz/);
    assert.deepEqual(findingsOf(report(["diagnose", join(folder, "trace.jsonl")])), seen.slice(1));
  }
});

test("--native refuses Ollama, which would put its template around the prompt again", async (t) => {
  const served = await gateway(t, url, { flags: ["--native"] });
  for (const way of everyWay) {
    const { status, text } = await ask(served.url, way, question.content);
    assert.equal(status, 400);
    assert.match(text, /tooltrace --native: Ollama/);
  }
});
