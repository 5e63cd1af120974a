// The probe against a real llama-server, and the real SDKs against every simulated server.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { llamaServer, needsTemplate, report, root, scratch, simulator } from "./kit.mjs";
import { everyLoop } from "./loops.mjs";

const scriptText = readFileSync(join(root, "examples/probe-script.json"), "utf8");

function probe(url, ...flags) {
  const result = report(["probe", url, "--store", join(scratch(), "store.db"), ...flags]);
  const row = (title) => {
    const { status, detail } = result.checklist.find((each) => each.title.startsWith(title)).checks[0];
    return `${status}: ${detail}`;
  };
  return { ...result, row };
}

test("probe on llama-server", needsTemplate, async (t) => {
  const llama = await llamaServer(t, JSON.parse(scriptText));
  await t.test("finds that reasoning is ignored", () => {
    const { servers, row } = probe(llama);
    assert.deepEqual(servers[0].reads, { reasoning_content: true, reasoning: false });
    assert.match(row("Set-up"), /^pass: thinking is on by .*enable_thinking.*model scripted/);
    assert.match(row("Samples"), /^pass: .*absent from the prompt/);
  });
  await t.test("finds that a missing wrapper is not recovered, and that white space is trimmed", () => {
    const { row, status } = probe(llama, "--parser-only");
    assert.match(row("Sound call"), /^pass/);
    assert.match(row("Opening wrapper missing"), /^fail: not recovered/);
    assert.match(row("White space"), /^fail: white space is trimmed/);
    assert.equal(status, 1);
  });
});

test("with llama-server's own DSML parser, only white space fails, on each protocol", needsTemplate, async (t) => {
  const older = (text) => text.replaceAll("tool_calls>", "function_calls>");
  const llama = await llamaServer(t, JSON.parse(older(scriptText)), { editTemplate: older });
  for (const protocol of ["chat", "messages", "responses"]) {
    const { servers, row } = probe(llama, "--protocol", protocol);
    const failed = servers[0].loops.filter((loop) => !loop.works);
    assert.deepEqual(
      failed.map((loop) => loop.task),
      ["white space", "white space"],
      JSON.stringify(failed),
    );
    assert.match(row("Samples"), /^pass/);
  }
});

for (const server of ["deepseek", "vllm", "sglang", "llama.cpp", "ollama", "openrouter"]) {
  test(`the SDKs accept the simulated ${server}`, async (t) => {
    const url = await simulator(t, server);
    for (const [name, loop] of everyLoop) {
      assert.deepEqual(
        await loop(url, "Read a.txt and b.txt.", { strict: true }),
        { calls: [{ path: "a.txt" }, { path: "b.txt" }], text: "This is a simulated answer." },
        name,
      );
    }
  });
}
