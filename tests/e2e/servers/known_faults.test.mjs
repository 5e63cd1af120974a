// The table of known faults against the truth: the old vLLM has them and is told so, and the new servers do not.
import assert from "node:assert/strict";
import { describe, test } from "node:test";

import { block, gateway, invoke, withoutWrapper } from "../kit.mjs";
import { recital, shared } from "./engines.mjs";
import { ask, readCall, soundLoop, thought } from "./requests.mjs";

const whole = { protocol: "chat", stream: false };
const streamed = { protocol: "chat", stream: true };

/** Sends one request through a gateway. `more` gives further members, from the user's message. */
async function observe(t, server, script, { way = whole, more = () => ({}) } = {}) {
  const relay = await gateway(t, shared(server), { flags: ["--raw", "auto"] });
  const { cue, prompts } = recital(script);
  const answer = await ask(relay.url, way, cue, more({ role: "user", content: cue }));
  assert.equal(answer.status, 200, answer.text);
  // The raw completion is added to the record after the answer has gone out.
  await relay.stop();
  const { verdict, boundary, findings } = relay.diagnose();
  const matches = findings.flatMap((finding) => finding.known ?? []).filter((known) => known.fits_version);
  return {
    answer,
    prompt: prompts()[0],
    outcome: [verdict, boundary, ...findings.map((finding) => finding.code)].filter(Boolean).join(" "),
    reports: matches.map((known) => known.url.replace("https://github.com/", "")),
  };
}

const hasCall = ({ answer }) => answer.text.includes('"name":"read_file"');

const secondTurn = (field) => (user) => ({
  messages: [
    user,
    {
      role: "assistant",
      [field]: "My first thought.",
      tool_calls: [{ id: "a", type: "function", function: { name: "read_file", arguments: '{"path":"a"}' } }],
    },
    { role: "tool", tool_call_id: "a", content: "Text." },
  ],
});

const lost = [
  ["a missing wrapper", thought + withoutWrapper(readCall), "invoke-not-parsed wrapper-damaged", "issues/48931"],
  [
    "a misspelt wrapper",
    soundLoop[0].replaceAll("tool_calls", "toolcalls"),
    "invoke-not-parsed wrapper-damaged",
    "issues/51914",
  ],
  ["a block in the reasoning", `I will look.${block(readCall)}`, "invoke-in-reasoning", "pull/45603"],
];
const lastSystemMessage = { more: (user) => ({ messages: [user, { role: "system", content: "Be brief." }] }) };

describe("the old vLLM", { concurrency: 2 }, () => {
  for (const [name, completion, code, report] of lost) {
    test(`loses a call with ${name}`, async (t) => {
      const seen = await observe(t, "vllm-old", { 0: completion });
      assert.ok(!hasCall(seen));
      assert.equal(seen.outcome, `broken parser ${code}`);
      assert.deepEqual(
        seen.reports.filter((each) => each.startsWith("vllm")),
        [`vllm-project/vllm/${report}`],
      );
    });
  }

  test("returns a streamed call with a missing wrapper twice, as text and as a call", async (t) => {
    const seen = await observe(t, "vllm-old", { 0: lost[0][1] }, { way: streamed });
    assert.ok(hasCall(seen) && seen.answer.text.includes("DSML"));
    assert.match(seen.outcome, /markup/);
  });

  test("drops reasoning_content, and keeps reasoning", async (t) => {
    const dropped = await observe(t, "vllm-old", soundLoop, { more: secondTurn("reasoning_content") });
    assert.doesNotMatch(dropped.prompt, /My first thought/);
    assert.equal(dropped.outcome, "healthy prompt-lacks-reasoning");
    assert.deepEqual(dropped.reports, ["vllm-project/vllm/issues/38488"]);
    const kept = await observe(t, "vllm-old", soundLoop, { more: secondTurn("reasoning") });
    assert.match(kept.prompt, /My first thought/);
    assert.equal(kept.outcome, "healthy");
  });

  test("opens no turn after a last system message", async (t) => {
    const seen = await observe(t, "vllm-old", { 0: thought }, lastSystemMessage);
    assert.ok(seen.prompt.endsWith("Be brief."));
    assert.ok(seen.reports.includes("vllm-project/vllm/pull/51262"), seen.outcome);
  });

  test("closes its connection after some errors, and the next request still gets an answer", async (t) => {
    const relay = await gateway(t, shared("vllm-old"), { flags: ["--raw", "auto"] });
    for (let round = 0; round < 10; round++)
      assert.equal((await ask(relay.url, whole, "", { messages: 0 })).status, 400);
  });

  test("does not leak a start marker that spans chunks", async (t) => {
    assert.equal((await observe(t, "vllm-old", soundLoop, { way: streamed })).outcome, "healthy");
  });

  test("is healthy with a forced call that follows its grammar for JSON", async (t) => {
    const named = { type: "function", function: { name: "read_file" } };
    for (const [choice, text] of [
      ["required", '[{"name": "read_file", "parameters": {"path": "a"}}]'],
      [named, '{"path": "a"}'],
    ]) {
      const seen = await observe(t, "vllm-old", { 0: thought + text }, { more: () => ({ tool_choice: choice }) });
      assert.ok(hasCall(seen));
      assert.equal(seen.outcome, "healthy");
    }
  });
});

for (const server of ["vllm", "sglang"]) {
  describe(`the new ${server}`, { concurrency: 2 }, () => {
    const direct = (way, script, more = () => ({})) => {
      const { cue, prompts } = recital(script);
      return ask(shared(server), way, cue, more({ role: "user", content: cue })).then((answer) => ({
        answer,
        prompt: prompts()[0],
      }));
    };

    for (const [name, completion] of lost) {
      test(`recovers a call with ${name}`, async (t) => {
        const seen = await observe(t, server, { 0: completion });
        assert.ok(hasCall(seen));
        assert.match(seen.outcome, /^healthy/);
      });
    }

    test("keeps reasoning_content, and renders an earlier call with its own parameters", async (t) => {
      const seen = await observe(t, server, soundLoop, { more: secondTurn("reasoning_content") });
      assert.match(seen.prompt, /My first thought.*name="path" string="true">a</s);
      assert.equal(seen.outcome, "healthy");
    });

    test("opens a turn after a last system message", async () => {
      assert.ok((await direct(whole, soundLoop, lastSystemMessage.more)).prompt.endsWith("<｜Assistant｜><think>"));
    });

    test("tells that a call was cut, and streams one without parameters", async () => {
      assert.match(
        (await direct(whole, soundLoop, () => ({ max_tokens: 30 }))).answer.text,
        /"finish_reason":"length"/,
      );
      assert.ok(hasCall(await direct(streamed, { 0: thought + block(invoke("read_file", {})) })));
    });

    test("lets no markup through under tool_choice none", async () => {
      assert.doesNotMatch((await direct(whole, soundLoop, () => ({ tool_choice: "none" }))).answer.text, /DSML/);
    });
  });
}
