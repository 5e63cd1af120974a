// The probe on the real servers, and the forced calls and strict tools for which they build a grammar with xgrammar.
import assert from "node:assert/strict";
import { execFile, execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";

import { block, exchanges, gateway, program, scratch } from "../kit.mjs";
import { python, recital, shared } from "./engines.mjs";
import { everyWay, nameOf, post, protocols, readCall, requestBody, soundLoop } from "./requests.mjs";

/** Gives the exit status, the store, the run's folder, and the detail of each row that does not pass. */
async function probe(servers, ...flags) {
  const folder = scratch();
  const [store, output] = [join(folder, "store.db"), join(folder, "run")];
  const args = ["probe", ...servers.map(shared), "--json", "--store", store, "--output", output, ...flags];
  const { status, stdout, stderr } = await new Promise((resolve) => {
    execFile(program, args, (error, stdout, stderr) => resolve({ status: error?.code ?? 0, stdout, stderr }));
  });
  if (status === 2) return { status, stderr };
  const { checklist, servers: told } = JSON.parse(stdout);
  const rows = (wanted, column = 0) =>
    Object.fromEntries(
      checklist
        .filter(({ checks }) => checks[column].status === wanted)
        .map(({ title, checks }) => [title, checks[column].detail]),
    );
  return { status, store, output, rows, told };
}

describe("probe", { concurrency: true }, () => {
  for (const server of ["vllm", "sglang"]) {
    for (const protocol of protocols) {
      test(`passes on ${server}, ${protocol}`, async () => {
        const { status, rows, told } = await probe([server], "--protocol", protocol);
        assert.deepEqual({ ...rows("fail"), ...rows("unknown") }, {});
        assert.equal(status, 0);
        if (protocol === "chat")
          assert.deepEqual(told[0].reads, { reasoning_content: true, reasoning: server === "vllm" });
      });
    }
  }

  // This release forces a call with a grammar for JSON, which the scripted model does not follow. So that row says
  // nothing here, and known_faults.test.mjs has a forced call that follows the grammar.
  const withoutForcedCalls = (rows) => Object.keys(rows).filter((title) => title !== "auto against required");

  test("finds that the old vLLM ignores reasoning_content", async () => {
    const { rows, told } = await probe(["vllm-old"]);
    assert.deepEqual(told[0].reads, { reasoning_content: false, reasoning: true });
    assert.match(rows("pass")["Reasoning field"], /ignores reasoning_content \(rendered prompt\)/);
    assert.deepEqual(withoutForcedCalls(rows("fail")), []);
  });

  test("fails the old vLLM's Responses, which drops reasoning and types, and breaks off a streamed call", async () => {
    const { rows, status } = await probe(["vllm-old"], "--protocol", "responses");
    assert.equal(status, 1);
    assert.match(rows("fail")["Set-up is recorded"], /^no reasoning came/);
    assert.match(rows("fail")["Loops and arguments"], /^typed .*Also: single streamed/);
  });
});

test("the parser alone fails only where the chat route of the same server does", async () => {
  const { rows, status } = await probe(["vllm", "sglang"], "--parser-only");
  // simulator.test.mjs sends these completions through the chat route.
  for (const column of [0, 1])
    assert.deepEqual(Object.keys(rows("fail", column)), ["Doubled bars", "Call quoted in a fence"]);
  assert.deepEqual(Object.keys(rows("skip", 0)), []);
  assert.deepEqual(Object.keys(rows("skip", 1)), ["Call inside the reasoning"]);
  assert.equal(status, 1);
  assert.match((await probe(["vllm-old"], "--parser-only")).stderr, /can run its parser alone from about 0\.27/);
});

test("SGLang's secrets reach the client that asks for them, and no record", async (t) => {
  const { store, output } = await probe(["sglang"], "--parser-only");
  const relay = await gateway(t, shared("sglang"));
  for (const route of ["/server_info", "/get_server_info"])
    assert.ok("admin_api_key" in (await (await fetch(relay.url + route)).json()));
  for (const record of [exchanges(store), relay.exchanges(), readFileSync(join(output, "trace.jsonl"), "utf8")])
    assert.doesNotMatch(JSON.stringify(record), /api_key|password|watermark_key/);
  assert.match(JSON.stringify(relay.exchanges()), /tool_call_parser.{3,8}deepseekv4/);
});

const grammars = {
  required: (body, protocol) => (body.tool_choice = protocol === "messages" ? { type: "any" } : "required"),
  named: (body, protocol) =>
    (body.tool_choice = {
      chat: { type: "function", function: { name: "read_file" } },
      messages: { type: "tool", name: "read_file" },
      responses: { type: "function", name: "read_file" },
    }[protocol]),
  strict: (body) => {
    const tool = body.tools[0].function ?? body.tools[0];
    tool.strict = true;
    (tool.parameters ?? tool.input_schema).additionalProperties = false;
  },
};

// The scripted model follows no grammar, so this shows that what it writes is what a constrained model could write.
test("xgrammar takes the scripted call, and no damaged one, under each of vLLM's grammars", async () => {
  const tags = [];
  for (const change of Object.values(grammars)) {
    const body = structuredClone(requestBody({ protocol: "chat", stream: false }, "Read."));
    change(body, "chat");
    const { events } = await post(shared("vllm"), "chat/completions/render", body);
    tags.push(events[0].sampling_params.structured_outputs.structural_tag);
  }
  const check = `
import json, sys, xgrammar
from xgrammar.testing import _is_grammar_accept_string as accepts
tags, texts = json.load(sys.stdin)
print(json.dumps([[accepts(xgrammar.Grammar.from_structural_tag(tag), text) for text in texts] for tag in tags]))`;
  const input = JSON.stringify([tags, [block(readCall), block(readCall.replace("read_file", "open"))]]);
  assert.deepEqual(JSON.parse(execFileSync(python("vllm"), ["-c", check], { input })), Array(3).fill([true, false]));
});

for (const server of ["vllm", "sglang"]) {
  test(`forced calls and strict tools are healthy on ${server}`, async (t) => {
    const relay = await gateway(t, shared(server), { flags: ["--raw", "auto"] });
    for (const [kind, change] of Object.entries(grammars)) {
      const sendIn = async (way) => {
        const body = structuredClone(requestBody(way, recital(soundLoop).cue));
        change(body, way.protocol);
        const { status, text } = await post(relay.url, way.protocol, body);
        assert.equal(status, 200, text);
        assert.match(text, /"(tool_calls|tool_use|function_call)"[:,]/, `${kind}, ${nameOf(way)}`);
      };
      await Promise.all(everyWay.map(sendIn));
    }
    const { verdict, findings } = relay.diagnose();
    assert.deepEqual([verdict, findings.map(({ code, summary }) => `${code}: ${summary}`)], ["healthy", []]);
  });
}
