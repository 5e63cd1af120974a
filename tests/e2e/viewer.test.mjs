// The viewer in a real Chromium. Each view is saved in build/screenshots, for a look after a change.
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";
import { block, gateway, invoke, program, root, scratch, simulator, viewer } from "./kit.mjs";

const browser = await chromium.launch({
  executablePath: execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim(),
  args: ["--disable-gpu", "--disable-quic"],
});
after(() => browser.close());

/** Fails the test if the page breaks its policy, throws, opens a dialog or asks anything of another origin. */
async function open(t, url, options = {}) {
  const context = await browser.newContext({ viewport: { width: 1360, height: 900 }, ...options });
  const page = await context.newPage();
  page.setDefaultTimeout(10_000);
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("dialog", (dialog) => faults.push(`dialog ${dialog.message()}`));
  page.on("console", (message) => /Security Policy|Trusted/.test(message.text()) && faults.push(message.text()));
  page.on("request", (request) => new URL(request.url()).host !== new URL(url).host && faults.push(request.url()));
  t.after(async () => {
    await context.close();
    assert.deepEqual(faults, []);
  });
  await page.goto(url);
  return page;
}

const shoot = (page, name) => page.screenshot({ path: join(root, `build/screenshots/${name}.png`) });
const linkOf = (started) => /viewer is at (\S+)/.exec(started.log)[1];
const shows = (page, selector, hasText) => page.locator(selector, { hasText }).first().waitFor();

const parameters = { type: "object", properties: { path: { type: "string" } }, required: ["path"] };
const tools = ["read_file", "list_folder"].map((name) => ({ type: "function", function: { name, parameters } }));

/** One turn of a client, which gives every call `result`. */
async function takeTurn(url, messages, { keepsReasoning = true, result = "int main(void) {}", stream = false } = {}) {
  const body = JSON.stringify({ model: "deepseek-v4-pro", messages, tools, stream });
  const answer = await fetch(`${url}/v1/chat/completions`, { method: "POST", body });
  const text = await answer.text();
  if (!answer.ok || stream) return;
  const { message } = JSON.parse(text).choices[0];
  messages.push(keepsReasoning ? message : { ...message, reasoning_content: undefined });
  for (const call of message.tool_calls ?? []) messages.push({ role: "tool", tool_call_id: call.id, content: result });
}

test("a live loop is followed to its finding, its diff and its repair", async (t) => {
  const upstream = await simulator(t, "deepseek");
  const served = await gateway(t, upstream);
  const page = await open(t, linkOf(served));
  await shows(page, ".empty", "Nothing has been recorded");
  assert.doesNotMatch(page.url(), /token/);

  const messages = [{ role: "user", content: "Why does the build fail?" }];
  await takeTurn(served.url, messages, { keepsReasoning: false });
  await shows(page, ".list .badge", "healthy");
  await page.keyboard.press("j");
  await page.keyboard.press("Enter");
  await shows(page, "#history", "No later request");
  await takeTurn(served.url, messages);
  await shows(page, ".verdict h2", "broken at history");
  assert.equal(await page.locator('[data-turn="1"] td.first').getAttribute("aria-label"), "history: first loss");

  await page.keyboard.press("j");
  await shows(page, "#runtime", "must be passed back");
  await page.keyboard.press("f");
  await shows(page, ".finding[aria-current]", "reasoning-missing");
  assert.match(await page.locator(".diff .changed").innerText(), /reasoning_content.*absent/s);
  await page.reload();
  await shows(page, ".finding[aria-current]", "tooltrace replay");
  await page.locator(".diff").scrollIntoViewIfNeeded();
  await shoot(page, "diff");

  const fixing = await gateway(t, upstream, { flags: ["--fix"], store: served.store });
  await takeTurn(fixing.url, messages);
  await page.locator('[data-turn="3"] .step').click();
  await shows(page, "#repairs .changed", "absent");
  await page.getByRole("button", { name: /^forwarded/ }).click();
  await shows(page, "#bytes pre", '"reasoning_content"');
  await page.locator("#bytes").scrollIntoViewIfNeeded();
  await shoot(page, "repair");

  await takeTurn(served.url, [{ role: "user", content: "Rename the helper in util.c" }]);
  await page.getByRole("link", { name: "Conversations" }).click();
  await shows(page, ".list", "Rename the helper");
  await shoot(page, "list");
  await page.keyboard.press("/");
  await page.keyboard.type("reasoning-missing");
  await page.locator(".list tr", { hasText: "Rename the helper" }).waitFor({ state: "detached" });
  await page.getByLabel("boundary").selectOption("parser");
  await shows(page, ".empty", "No conversation matches");
});

test("damaged markup is highlighted, and its bundle opens offline", async (t) => {
  const [list, read] = [invoke("list_folder", { path: "src" }), invoke("read_file", { path: "src/private.c" })];
  const script = {
    "Why does the build fail?": {
      0: `I should look at the sources.</think>${block(list)}`,
      1: `The Makefile comes first.</think>${block(invoke("read_file", { path: "Makefile" }))}`,
      2: `The error is in that file.</think>${block(read)}`,
    },
  };
  const served = await gateway(
    t,
    await simulator(t, "vllm", { script, fault: "missing-wrapper", flags: ["--when", "stream"] }),
    { flags: ["--raw", "auto"] },
  );
  const messages = [{ role: "user", content: "Why does the build fail?" }];
  await takeTurn(served.url, messages, { result: "Makefile\nprivate.c" });
  await takeTurn(served.url, messages, { result: "all: private.o" });
  await takeTurn(served.url, messages, { stream: true });

  const page = await open(t, linkOf(served), { permissions: ["clipboard-read", "clipboard-write"] });
  await page.locator(".list .step").click();
  await shows(page, "#model .note", "the opening wrapper is missing");
  assert.ok((await page.locator(".timeline rect").count()) > 0);
  await shoot(page, "conversation");
  await page.getByRole("button", { name: "Copy as curl" }).click();
  await shows(page, "button", "Copied");
  assert.match(await page.evaluate("navigator.clipboard.readText()"), /^printf %s '.*Why does.*curl .*--url http/s);
  await page.getByRole("button", { name: "Light or dark" }).click();
  await page.locator("#parser").scrollIntoViewIfNeeded();
  await shoot(page, "dark");

  await page.getByRole("link", { name: "Share a redacted report" }).click();
  await shows(page, "pre.whole", "broken at parser");
  await shoot(page, "bundle");
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    page.getByRole("button", { name: "Download report.html" }).click(),
  ]);
  const file = join(scratch(), "report.html");
  await download.saveAs(file);
  assert.doesNotMatch(readFileSync(file, "utf8"), /private\.c|Why does/);

  const offline = await open(t, pathToFileURL(file).href, { offline: true, colorScheme: "dark" });
  await shows(offline, ".verdict h2", "broken at parser");
  await shows(offline, "#model .dsml", 'invoke name="read_file"');
  await offline.getByRole("button", { name: /^request/ }).click();
  await shows(offline, "#bytes pre", "redacted-");
  await shoot(offline, "report");
});

test("a probe is a checklist and a matrix a plot", async (t) => {
  const store = join(scratch(), "store.db");
  const url = await simulator(t, "vllm", { fault: "missing-wrapper", flags: ["--when", "stream", "--rate", "0.5"] });
  spawnSync(program, ["probe", url, await simulator(t, "deepseek"), "--store", store]);
  spawnSync(program, ["matrix", url, "--context", "2000", "--store", store]);
  const page = await open(t, linkOf(await viewer(t, ["--store", store])));
  await page.getByRole("link", { name: "Runs" }).click();
  await page.getByRole("link", { name: /^matrix-/ }).click();
  await shows(page, ".plot .implicated", "stream");
  const [baseline, stream] = await Promise.all([0, 1].map((n) => page.locator(".plot circle").nth(n).boundingBox()));
  assert.ok(stream.x > baseline.x + 100);
  assert.equal(await page.locator(".plot .cell line").count(), 5);
  await shoot(page, "matrix");
  await page.goBack();
  await page.getByRole("link", { name: /^probe-/ }).click();
  await shows(page, ".checks", "Set-up is recorded");
  await shoot(page, "probe");
});

test("traced text stays text, and nothing is shown without the token", async (t) => {
  const text = "</script><script>alert(1)</script><img src=//a.invalid onerror=alert(2)>\n```\n\x1b[31mred\u202e";
  const call = { id: text, type: "function", function: { name: text, arguments: JSON.stringify({ path: text }) } };
  const message = { role: "assistant", content: text, reasoning_content: text, tool_calls: [call] };
  const url = "http://127.0.0.1:1/v1/chat/completions";
  const request = { model: text, messages: [{ role: "user", content: text }], tools };
  const lines = [
    { type: "environment", server: text, client: text },
    { url, request, status: 200, response: { choices: [{ message, finish_reason: text }] }, raw: text },
    { url, request: { ...request, messages: [...request.messages, message] }, status: 400, response: text },
  ];
  const folder = scratch();
  writeFileSync(join(folder, "in.jsonl"), lines.map((line) => JSON.stringify(line) + "\n").join(""));
  const keep = "prompts,reasoning,answers,arguments,results,errors,setup";
  spawnSync(program, ["bundle", "in.jsonl", "--output", "out", "--keep", keep], { cwd: folder });
  const link = linkOf(await viewer(t, [join(folder, "in.jsonl")]));

  const live = await open(t, link);
  const views = [
    [live, ["#c/2/t/1", "#c/2/t/2", "#c/2/f/1", "#list"]],
    [await open(t, pathToFileURL(join(folder, "out/report.html")).href), ["#c/1/t/1", "#c/1/t/2"]],
  ];
  for (const [page, hashes] of views) {
    await shows(page, "main", "<script>alert(1)</script>");
    for (const hash of hashes) {
      await page.evaluate(`location.hash = "${hash}"`);
      await page.reload();
      await shows(page, "main", "\\u001b[31mred\\u202e");
      assert.equal(await page.locator("main img, main script").count(), 0);
    }
  }

  const stranger = await open(t, link.replace(/#.*/, "#c/2"));
  await shows(stranger, ".notice", "which has the token");
  assert.doesNotMatch(await stranger.content(), /alert\(1\)/);
});
