// --fix and --recover-calls, with the real packages that lose reasoning.
import assert from "node:assert/strict";
import { test } from "node:test";

import { ChatOpenAI } from "@langchain/openai";

import { block, gateway, invoke, llamaServer, needsTemplate, simulator, withoutWrapper } from "./kit.mjs";
import { chat, everyLoop, model, openai, schema, tools } from "./loops.mjs";

const thoughts = ['First "a".\n', " Then 메모, \\ and more. ", "Done."];
const script = {
  "": {
    0: `${thoughts[0]}</think>${block(invoke("read_file", { path: "a.txt" }))}`,
    1: `${thoughts[1]}</think>${block(invoke("read_file", { path: "메모.txt" }))}`,
    2: `${thoughts[2]}</think>Both read.`,
  },
  "#bare": {
    0: `No wrapper.</think>${withoutWrapper(invoke("read_file", { path: " a.txt\n", limit: 20 }))}`,
    1: "It came.</think>Recovered.",
  },
};

const losingClients = {
  async "@langchain/openai"(url) {
    const bound = new ChatOpenAI({
      model,
      apiKey: "dummy",
      maxRetries: 0,
      configuration: { baseURL: `${url}/v1` },
    }).bindTools(tools);
    for (const history = [{ role: "user", content: "Read." }]; ;) {
      const message = await bound.invoke(history);
      if (message.tool_calls.length === 0) return message.content;
      history.push(message, { role: "tool", tool_call_id: message.tool_calls[0].id, content: "text" });
    }
  },
  "runTools()"(url) {
    const runnable = [
      { type: "function", function: { name: "read_file", parameters: schema, function: () => "text" } },
    ];
    return openai(url)
      .chat.completions.runTools({ model, messages: [{ role: "user", content: "Read." }], tools: runnable })
      .finalContent();
  },
  async "stream()"(url) {
    for (const messages = [{ role: "user", content: "Read." }]; ;) {
      const message = await openai(url).chat.completions.stream({ model, messages, tools }).finalMessage();
      if (!message.tool_calls?.length) return message.content;
      messages.push(message, { role: "tool", tool_call_id: message.tool_calls[0].id, content: "text" });
    }
  },
};

const dropReasoning = {
  chat: (message) => ({ ...message, reasoning_content: undefined }),
  messages: (blocks) => blocks.filter((each) => each.type !== "thinking"),
  responses: (items) => items.filter((each) => each.type !== "reasoning"),
};
for (const [name, loop, protocol] of everyLoop) {
  losingClients[name] = async (url) =>
    (await loop(url, "Read.", { replay: dropReasoning[protocol], strict: true })).text;
}

const reasoningIn = (request) =>
  (request.messages ?? request.input).flatMap((each) => {
    if (each.type === "reasoning") return each.content[0].text;
    return each.role === "assistant" ? (each.reasoning_content ?? each.content[0].thinking) : [];
  });

for (const [name, finish] of Object.entries(losingClients)) {
  test(`${name}: the 400 without --fix, and the exact reasoning with it`, async (t) => {
    const hosted = await simulator(t, "deepseek", { script });
    const watching = await gateway(t, hosted);
    await assert.rejects(finish(watching.url), /must be passed back/);
    const broken = watching.diagnose();
    assert.deepEqual([broken.boundary, broken.findings.at(-1).mended_by], ["history", "--fix"]);

    // A second gateway, which only watches, shows what the server really got.
    const witness = await gateway(t, hosted);
    const fixing = await gateway(t, witness.url, { flags: ["--fix"] });
    assert.equal(await finish(fixing.url), "Both read.");
    assert.deepEqual(reasoningIn(witness.exchanges().at(-1).request), thoughts.slice(0, 2));
    const mended = fixing.diagnose();
    assert.deepEqual(
      [mended.verdict, mended.exchanges, mended.findings.map((each) => each.repaired)],
      ["healthy", 3, [true, true]],
    );
  });
}

test("reasoning that was carried from vLLM to the hosted API is converted on the first request", async (t) => {
  const first = await openai(await simulator(t, "vllm", { script })).chat.completions.create({
    model,
    tools,
    messages: [{ role: "user", content: "Read." }],
  });
  const { message } = first.choices[0];
  assert.equal(message.reasoning, thoughts[0].trimEnd());
  const messages = [
    { role: "user", content: "Read." },
    message,
    { role: "tool", tool_call_id: message.tool_calls[0].id, content: "text" },
  ];
  const fixing = await gateway(t, await simulator(t, "deepseek", { script }), { flags: ["--fix"] });
  await openai(fixing.url).chat.completions.create({ model, tools, messages });
  const sent = fixing.exchanges()[0].forwarded_request.messages[1];
  assert.deepEqual([sent.reasoning_content, "reasoning" in sent], [message.reasoning, false]);
});

for (const [name, loop] of everyLoop) {
  test(`${name}: the SDK's own accumulator reads a recovered call`, async (t) => {
    const served = await gateway(t, await simulator(t, "deepseek", { script }), { flags: ["--recover-calls"] });
    assert.deepEqual(await loop(served.url, "#bare", { strict: true }), {
      calls: [{ path: " a.txt\n", limit: 20 }],
      text: "Recovered.",
    });
  });
}

test("against llama-server", needsTemplate, async (t) => {
  const llama = await llamaServer(t, script, { env: { LLAMA_SERVER_SLOTS_DEBUG: "1" } });
  const lastPrompt = async () => (await (await fetch(`${llama}/slots`)).json())[0].prompt;
  const replay = ({ reasoning_content, ...rest }) => ({ ...rest, reasoning: reasoning_content });

  await t.test("`reasoning` renders as an empty think block without --fix, and is there with it", async (t) => {
    await chat((await gateway(t, llama)).url, "Read.", { replay });
    assert.match(await lastPrompt(), /<think><\/think>/);
    const fixing = await gateway(t, llama, { flags: ["--fix"] });
    await chat(fixing.url, "Read.", { replay });
    assert.doesNotMatch(await lastPrompt(), /<think><\/think>/);
    assert.match(await lastPrompt(), /<think>First "a"\.\s*<\/think>.*<think>\s*Then 메모/s);
  });

  for (const [name, loop] of everyLoop) {
    await t.test(`${name}: the missing wrapper finishes its loop with --recover-calls`, async (t) => {
      const served = await gateway(t, llama, { flags: ["--recover-calls"] });
      assert.deepEqual(await loop(served.url, "#bare"), {
        calls: [{ path: " a.txt\n", limit: 20 }],
        text: "Recovered.",
      });
      const { verdict, findings } = served.diagnose();
      assert.deepEqual(
        [verdict, findings.map((each) => [each.boundary, each.repaired])],
        [
          "healthy",
          [
            ["parser", true],
            ["model", true],
          ],
        ],
      );
    });
  }
});
