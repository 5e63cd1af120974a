// compare and artifact, on real llama-servers and on files that llama.cpp's own tools wrote.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, truncateSync, statSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { llamaServer, needsTemplate, report, root, scratch, scriptedModel } from "./kit.mjs";

const scriptText = readFileSync(join(root, "examples/probe-script.json"), "utf8");
const script = JSON.parse(scriptText);

function runOn(url) {
  const folder = scratch();
  const output = join(folder, "run");
  report([
    "matrix",
    url,
    "--factors",
    "none",
    "--repeat",
    "8",
    "--store",
    join(folder, "store.db"),
    "--output",
    output,
  ]);
  return output;
}

test("compare on llama-servers", needsTemplate, async (t) => {
  const sound = runOn(await llamaServer(t, script));
  await t.test("another template is the difference, and the artifact is not blamed", async () => {
    const editTemplate = (text) => text.replaceAll("tool_calls>", "function_calls>");
    const found = report(["compare", sound, runOn(await llamaServer(t, script, { editTemplate }))]);
    assert.deepEqual(found.differs, ["template", "rendered_prompt"]);
    assert.deepEqual([found.first_difference, found.blames_artifact], ["parsed", false]);
    assert.match(found.conclusions.join(" "), /parser path, not the bit width.*differ in: template/);
  });
  await t.test("a model that omits the wrapper differs in raw", async () => {
    const bare = JSON.parse(scriptText.replaceAll("<｜DSML｜tool_calls>\\n", ""));
    const found = report(["compare", sound, runOn(await llamaServer(t, bare))]);
    assert.deepEqual([found.first_difference, found.differs], ["raw", []]);
  });
});

test("artifact reads what llama-quantize and llama-gguf-split write", () => {
  const folder = scratch();
  const run = (command, ...args) => execFileSync(command, args, { cwd: folder, stdio: "ignore" });
  const original = report(["artifact", scriptedModel(script, folder)]);
  run("llama-quantize", "model.gguf", "q.gguf", "Q4_0");
  const quantised = report(["artifact", join(folder, "q.gguf")]);
  assert.ok(quantised.quantization.Q4_0 > 0);
  assert.equal(quantised.tokenizer_revision, original.tokenizer_revision);

  run("llama-gguf-split", "--split-max-tensors", "5", "q.gguf", "part");
  const parts = readdirSync(folder).filter((name) => name.startsWith("part-"));
  const split = report(["artifact", join(folder, parts[1])]);
  assert.deepEqual([split.files.length, split.quantization], [3, quantised.quantization]);
  const last = join(folder, parts[2]);
  truncateSync(last, statSync(last).size - 40);
  assert.throws(() => report(["artifact", last]), /it is cut/);
});
