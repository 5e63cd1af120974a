// Runs each command of the manual's `sh` blocks, and each example of --help, where the servers and files that they name
// exist. The hosted API is simulated. None may end in a usage error.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { after, test } from "node:test";
import { block, gateway, invoke, listening, program, root, scratch, scriptedModel, simulator } from "./kit.mjs";

const scope = { after };
for (const port of [8000, 8001, 8080]) await listening(scope, ["simulate", "--server", "vllm"], {}, port);
const hosted = await simulator(scope, "deepseek");

// A recorded loop that gets the 400, and the files that a user would have of it.
const world = scratch();
const recorder = await gateway(scope, hosted, { store: join(world, "state/tooltrace/traces.db") });
const request = JSON.parse(readFileSync(join(root, "examples/agent-request.json"), "utf8"));
const messages = [{ role: "user", content: "Read the README." }];
const entries = [];
for (const url of Array(2).fill(`${recorder.url}/v1/chat/completions`)) {
  const text = JSON.stringify({ model: "deepseek-v4-pro", messages, tools: request.tools });
  const answer = await fetch(url, { method: "POST", body: text });
  const content = { mimeType: "application/json", text: await answer.text() };
  entries.push({ request: { method: "POST", url, postData: { text } }, response: { status: answer.status, content } });
  const { tool_calls } = JSON.parse(content.text).choices?.[0].message ?? {};
  if (tool_calls)
    messages.push({ role: "assistant", tool_calls }, { role: "tool", tool_call_id: tool_calls[0].id, content: "ok" });
}
await recorder.stop();
const ours = (...args) =>
  execFileSync(program, args, { encoding: "utf8", env: { XDG_STATE_HOME: join(world, "state") }, stdio: "pipe" });
const [{ id }] = JSON.parse(ours("traces", "list", "--json"));
const files = {
  "session.har": JSON.stringify({ log: { entries } }),
  "trace.jsonl": ours("traces", "export"),
  "events.jsonl": '{"type":"end"}',
  "request.json": entries[0].request.postData.text,
  "completion.txt": `Look.</think>${block(invoke("read_file", { path: "a" }))}<｜end▁of▁sentence｜>`,
};
for (const [name, text] of Object.entries(files)) writeFileSync(join(world, name), text);
scriptedModel({ "": { 0: "Done." } }, world);
mkdirSync(join(world, "bin"));
for (const agent of ["claude", "python"]) {
  writeFileSync(
    join(world, "bin", agent),
    '#!/bin/sh\ncurl -s -H "x-api-key: $OPENAI_API_KEY$ANTHROPIC_AUTH_TOKEN" "$TOOLTRACE_URL/v1/chat/completions" -d @request.json\n',
    { mode: 0o755 },
  );
}

/** A command that listens goes on until the next one does. */
async function runAll(t, commands) {
  const cwd = scratch();
  cpSync(world, cwd, { recursive: true });
  const env = {
    ...process.env,
    XDG_STATE_HOME: join(cwd, "state"),
    PATH: `${cwd}/bin:${dirname(program)}:${process.env.PATH}`,
  };
  let stop = () => {};
  t.after(() => stop());
  for (const command of commands) {
    const line = command
      .replaceAll("https://api.deepseek.com", hosted)
      .replace(/ (12|15)\b/g, ` ${id}`)
      .replace(/^scripts\/run/, "tooltrace");
    const listens = /^tooltrace (serve|view|simulate)/.test(line);
    if (listens) await stop();
    const child = spawn("sh", ["-c", listens ? `exec ${line}` : line], {
      cwd,
      env,
      stdio: ["ignore", "ignore", "pipe"],
    });
    const closed = once(child, "close");
    let log = "";
    const isUp = new Promise((resolve) =>
      child.stderr.on("data", (bytes) => /listening on|Ctrl-C/.test((log += bytes)) && resolve([0])),
    );
    if (listens) stop = () => (child.kill("SIGINT"), closed);
    const [status] = await (listens ? Promise.race([isUp, closed]) : closed);
    assert.ok((line.startsWith("tooltrace") ? [0, 1, 3] : [0]).includes(status), `${command}\n${log}`);
    assert.doesNotMatch(log, /NO TRAFFIC/, command);
  }
}

for (const page of ["README.md", "README.ko.md", ...readdirSync(join(root, "docs")).map((name) => `docs/${name}`)]) {
  if (!page.endsWith(".md")) continue;
  const text = readFileSync(join(root, page), "utf8");
  const lines = [...text.matchAll(/```sh\n(.*?)```/gs)].flatMap(([, body]) => body.trim().split(/\n\s*/));
  test(`the commands and links of ${page} work`, async (t) => {
    for (const [, link] of text.matchAll(/\]\((?!https:)([^)#]+)/g)) readFileSync(join(root, dirname(page), link));
    await runAll(
      t,
      lines.filter((line) => !line.startsWith("scripts/test")),
    );
  });
}

function helpTests(words) {
  const help = execFileSync(program, [...words, "--help"], { encoding: "utf8" });
  const examples = help.split("\nExample:\n")[1]?.trim().split(/\n\s*/);
  test(`the example of ${["tooltrace", ...words].join(" ")} --help works`, async (t) => {
    assert.ok(examples);
    const before = {
      compare: ["a", "b"].map((run) => `tooltrace matrix http://127.0.0.1:8000 --repeat 2 --output run-${run}`),
    };
    before["repro,check"] = ["tooltrace repro freeze 12 --output case"];
    await runAll(t, [...(before[words] ?? []), ...examples]);
  });
  for (const [, name] of (help.split("Subcommands:")[1] ?? "").split("\n\n")[0].matchAll(/^ {2}(\w+)/gm))
    helpTests([...words, name]);
}
helpTests([]);
