// --native against a real llama-server, whose own path loses parallel calls, integers and white space.
import assert from "node:assert/strict";
import { test } from "node:test";

import Anthropic from "@anthropic-ai/sdk";

import { NOTES, project, runAgent } from "./agents.mjs";
import { block, exchanges, gateway, invoke, llamaServer, needsTemplate, withoutWrapper } from "./kit.mjs";
import { chat, everyLoop, model, openai, tools } from "./loops.mjs";

const calls = [{ path: "  a.txt\n", limit: 20 }, { path: "메모.txt" }];
const script = {
  "": {
    0: `Both at once.</think>${block(...calls.map((each) => invoke("read_file", each)))}`,
    2: "Got them.</think>Port 8080.",
  },
  "#bare": {
    0: `No wrapper.</think>${withoutWrapper(invoke("read_file", calls[1]))}`,
    1: "It came.</think>Recovered.",
  },
  "#talk": { 0: "Just words.</think>One, two. STOP three." },
};
const flags = ["--native"];

test("--native against llama-server", needsTemplate, async (t) => {
  const llama = await llamaServer(t, script);
  const ask = async (url, content, more) =>
    (await openai(url).chat.completions.create({ model, tools, messages: [{ role: "user", content }], ...more }))
      .choices[0];

  await t.test("the server's own path does not manage this", async () => {
    assert.notDeepEqual(await chat(llama, "Which port?").catch(String), { calls, text: "Port 8080." });
  });

  for (const [name, loop] of everyLoop) {
    await t.test(`${name}: parallel calls, an integer and white space`, async (t) => {
      const served = await gateway(t, llama, { flags });
      assert.deepEqual(await loop(served.url, "Which port?", { strict: true }), { calls, text: "Port 8080." });
      const { verdict, findings } = served.diagnose();
      assert.deepEqual([verdict, findings], ["healthy", []]);
      const [first, second] = served.exchanges();
      assert.ok(first.raw.startsWith(script[""][0]));
      assert.ok(second.prompt.startsWith(first.prompt + script[""][0]));
    });
  }

  await t.test("damaged markup is a call only with --recover-calls", async (t) => {
    assert.match((await chat((await gateway(t, llama, { flags })).url, "#bare")).text, /DSML/);
    const recovering = await gateway(t, llama, { flags: [...flags, "--recover-calls"] });
    assert.deepEqual(await chat(recovering.url, "#bare", { stream: true }), { calls: [calls[1]], text: "Recovered." });
  });

  await t.test("stop strings, the token limit and tool_choice none", async (t) => {
    const { url } = await gateway(t, llama, { flags });
    const stopped = await ask(url, "#talk", { stop: ["STOP"] });
    assert.deepEqual([stopped.message.content, stopped.finish_reason], ["One, two. ", "stop"]);
    const messages = [{ role: "user", content: "#talk" }];
    const count = async (more) => (await openai(url).chat.completions.create({ model, messages, ...more })).usage;
    assert.equal((await count({ stop: ["One"] })).prompt_tokens, (await count()).prompt_tokens);
    assert.equal((await ask(url, "#talk", { max_tokens: 2 })).finish_reason, "length");
    assert.equal((await ask(url, "Which port?", { tool_choice: "none" })).message.tool_calls, undefined);
  });

  await t.test("the count of tokens is the prompt's, with one BOS", async (t) => {
    const served = await gateway(t, llama, { flags });
    const client = new Anthropic({ baseURL: served.url, apiKey: "dummy", maxRetries: 0 });
    const body = { model, messages: [{ role: "user", content: "#talk" }] };
    const counted = await client.messages.countTokens(body);
    const { usage } = await client.messages.create({ ...body, max_tokens: 100 });
    assert.equal(counted.input_tokens, usage.input_tokens + (usage.cache_read_input_tokens ?? 0));
    const { prompt } = served.exchanges().at(-1);
    const tokenized = await fetch(`${llama}/tokenize`, { method: "POST", body: JSON.stringify({ content: prompt }) });
    assert.equal(counted.input_tokens, (await tokenized.json()).tokens.length);
  });
});

for (const name of ["claude", "codex"]) {
  test(`${name} finishes a loop through --native`, needsTemplate, async (t) => {
    const { folder, script } = project(name);
    const llama = await llamaServer(t, { "": script[""] }, { flags: ["-c", "131072"] });
    const ran = await runAgent(name, llama, folder, { flags });
    assert.deepEqual([ran.verdict, ran.calls, ran.status], ["healthy", 1, 0], ran.err);
    assert.match(ran.out, /All done/);
    assert.ok(exchanges(ran.store).at(-1).prompt.includes(NOTES));
  });
}
