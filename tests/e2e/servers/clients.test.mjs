// The Python clients on the real servers, directly and through LiteLLM's proxy.
import assert from "node:assert/strict";
import { after, describe, test } from "node:test";

import { gateway } from "../kit.mjs";
import { model, recital, shared } from "./engines.mjs";
import { liteLlm, pythonClients } from "./python_clients.mjs";
import { ask, everyWay, nameOf, soundLoop, thought } from "./requests.mjs";

const python = pythonClients({ after });
const setups = [];
for (const server of ["vllm", "sglang"]) {
  for (const flag of ["", "--fix", "--native"]) {
    const served = await gateway({ after }, shared(server), { flags: flag ? [flag] : [] });
    setups.push({ name: server + flag, server, flag, served });
  }
}
// It is slow to start, which it does while the other tests run.
const proxy = liteLlm({ after }, Object.fromEntries(setups.map(({ name, served }) => [name, served.url])));
proxy.catch(() => {}); // The tests that await it report the failure.

const sdks = [
  { client: "openai", protocol: "chat" },
  { client: "openai", protocol: "responses" },
  { client: "anthropic", protocol: "messages" },
];

// `loses` says where the client does not send the reasoning back, and how the warning puts that.
const loops = [
  ...sdks,
  { client: "langchain-deepseek", protocol: "chat", loses: () => /did not go back/ },
  { client: "pydantic-ai", protocol: "chat" },
  { client: "pydantic-ai", protocol: "responses" },
  {
    client: "pydantic-ai",
    protocol: "messages",
    // SGLang's thinking blocks have no signature.
    loses: ({ server, flag }) => server === "sglang" && flag !== "--native" && /went back as a user message/,
  },
  ...sdks.map((sdk) => ({ ...sdk, proxied: true })),
];

for (const { client, protocol, proxied, loses } of loops) {
  describe(`${client} on ${protocol}${proxied ? ", through LiteLLM" : ""}`, () => {
    for (const setup of setups) {
      for (const stream of [false, true]) {
        test(`${setup.server} ${setup.flag || "plain"}, ${stream ? "streamed" : "whole"}`, async () => {
          const { cue, prompts } = recital(soundLoop);
          const route = proxied
            ? { url: await proxy, model: setup.name, strict: false }
            : { url: setup.served.url, model, strict: setup.flag === "--native" };
          const { text, error } = await python({ client, protocol, stream, prompt: cue, ...route });
          assert.equal(text, "All done.", error);

          const { verdict, exchanges, calls, findings } = setup.served.diagnose();
          assert.deepEqual([verdict, exchanges, calls, prompts().length], ["healthy", 2, 1, 2]);
          const loss = loses?.(setup);
          const isFixed = setup.flag === "--fix";
          assert.deepEqual(
            findings.map(({ code, repaired }) => [code, repaired]),
            loss ? [["reasoning-dropped", isFixed]] : [],
          );
          if (loss) assert.match(findings[0].summary, loss);
          assert.equal(prompts()[1].includes(`<think>${thought}`), !loss || isFixed);
          assert.ok(prompts()[1].includes("The text of 메모.txt"));
        });
      }
    }
  });
}

describe("the answers of --native validate strictly against the SDKs' models", () => {
  const { served } = setups.find(({ name }) => name === "vllm--native");
  const limits = { chat: "max_tokens", messages: "max_tokens", responses: "max_output_tokens" };
  for (const way of everyWay) {
    test(nameOf(way), async () => {
      const text = recital({ 0: `${thought}Only text.` }).cue;
      const call = recital(soundLoop).cue;
      for (const [cue, more] of [[text], [call], [call, { [limits[way.protocol]]: 30 }]]) {
        const { status, events } = await ask(served.url, way, cue, more);
        assert.equal(status, 200);
        assert.deepEqual(await python({ ...way, bodies: events.map((event) => JSON.stringify(event)) }), {});
      }
    });
  }

  test("Responses repeats the request's tools and their settings", async () => {
    const settings = { tool_choice: "required", parallel_tool_calls: false };
    const [answer] = (await ask(served.url, { protocol: "responses" }, recital(soundLoop).cue, settings)).events;
    assert.deepEqual(
      [answer.tools[0].name, answer.tool_choice, answer.parallel_tool_calls],
      ["read_file", ...Object.values(settings)],
    );
  });
});
