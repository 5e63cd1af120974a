// --raw auto: against a real llama-server, and against the simulated vLLM and SGLang.
import assert from "node:assert/strict";
import { test } from "node:test";

import { block, gateway, invoke, llamaServer, needsTemplate, simulator } from "./kit.mjs";
import { chat, everyLoop, model, openai, tools } from "./loops.mjs";

const script = {
  "": { 0: `Read 메모.</think>${block(invoke("read_file", { path: "메모.txt" }))}`, 1: "It came.</think>Read." },
  "#space": { 0: `Mind the space.</think>${block(invoke("read_file", { path: "  a.txt\n" }))}`, 1: "So.</think>Done." },
};
const flags = ["--raw", "auto"];
const withoutEnd = (raw) => raw?.replace("<｜end▁of▁sentence｜>", "");

/** Capture may finish after the answer, and stopping waits for it. */
async function captured(served) {
  await served.stop();
  return served.exchanges().filter((each) => each.request?.model);
}

test("against llama-server", needsTemplate, async (t) => {
  const llama = await llamaServer(t, script, { env: { LLAMA_SERVER_SLOTS_DEBUG: "1" } });

  for (const [name, loop] of everyLoop) {
    await t.test(`${name}: a trimmed argument is lost at the parser, which only raw capture shows`, async (t) => {
      const watching = await gateway(t, llama);
      assert.deepEqual((await loop(watching.url, "#space")).calls, [{ path: " a.txt" }]);
      assert.equal(watching.diagnose().verdict, "healthy");

      const served = await gateway(t, llama, { flags });
      await loop(served.url, "#space");
      const [first, second] = await captured(served);
      assert.deepEqual([withoutEnd(first.raw), withoutEnd(second.raw)], Object.values(script["#space"]));
      assert.match(second.prompt, /#space.*contents 1/s);
      const { boundary, findings } = served.diagnose();
      assert.equal(boundary, "parser");
      assert.match(JSON.stringify(findings[0].evidence), / {2}a\.txt\\+n.*a\.txt/);
    });
  }

  await t.test("requests at once never get each other's completion", async (t) => {
    const served = await gateway(t, llama, { flags });
    await Promise.all(
      ["Read.", "#space", "Read again.", "#space too"].map((text) => chat(served.url, text, { stream: true })),
    );
    const all = (await captured(served)).filter((each) => each.raw);
    assert.ok(all.length > 0);
    for (const { request, raw } of all) {
      const scene = script[request.messages[0].content.startsWith("#") ? "#space" : ""];
      assert.equal(withoutEnd(raw), scene[request.messages.length > 1 ? 1 : 0]);
    }
  });
});

test(
  "a llama-server that hides its slots: whole answers are captured, and the report says what to switch on",
  needsTemplate,
  async (t) => {
    const llama = await llamaServer(t, script);
    const served = await gateway(t, llama, { flags });
    await chat(served.url, "Read.");
    assert.equal((await chat(served.url, "Read on.", { stream: true })).text, "Read.");
    const [whole, , streamed] = await captured(served);
    assert.equal(withoutEnd(whole.raw), script[""][0]);
    assert.equal(streamed.raw, undefined);
    assert.match(streamed.raw_unavailable, /LLAMA_SERVER_SLOTS_DEBUG/);
    assert.match(streamed.prompt, /Read on\./);
  },
);

async function answerText(url, stream) {
  const body = {
    model,
    tools,
    stream,
    chat_template_kwargs: { thinking: true },
    messages: [{ role: "user", content: "Read." }],
  };
  const text = await (await openai(url).chat.completions.create(body).asResponse()).text();
  return text.replace(/"(id|created)":("[^"]*"|\d+)/g, "");
}

for (const server of ["vllm", "sglang"]) {
  for (const stream of [false, true]) {
    const kind = `${server}, ${stream ? "streamed" : "whole"}`;

    test(`${kind}: the client gets what it would without capture`, async (t) => {
      const upstream = await simulator(t, server, { script });
      const served = await gateway(t, upstream, { flags });
      assert.equal(await answerText(served.url, stream), await answerText(upstream, stream));
      const [only] = await captured(served);
      assert.equal(withoutEnd(only.raw), script[""][0]);
      assert.match(only.prompt, /Read\.<｜Assistant｜><think>$/);
    });

    test(`${kind}: a refused addition is left out, and not tried again`, async (t) => {
      const witness = await gateway(t, await simulator(t, server, { script, fault: "refuses-token-ids" }));
      const served = await gateway(t, witness.url, { flags: [...flags, "--server", server] });
      assert.equal((await chat(served.url, "Read.", { stream })).text, "Read.");
      assert.deepEqual(
        (await captured(served)).map((each) => each.status),
        [200, 200],
      );
      const refused = (await captured(witness)).filter((each) => each.status === 400);
      assert.ok(refused.length > 0 && refused.every((each) => each.request.messages.length === 1));
    });
  }
}

test("nothing is added for a server that cannot give raw", async (t) => {
  const served = await gateway(t, await simulator(t, "deepseek", { script }), { flags });
  await chat(served.url, "Read.");
  for (const each of await captured(served))
    assert.deepEqual([each.raw, each.forwarded_request], [undefined, undefined]);
});
