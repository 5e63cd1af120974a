// Real SDKs, through the gateway, against a real llama-server.
import assert from "node:assert/strict";
import { test } from "node:test";

import { block, gateway, invoke, llamaServer, needsTemplate, withoutWrapper } from "./kit.mjs";
import { everyLoop, model, openai, tools } from "./loops.mjs";

const script = {
  "": {
    0: `The port is in the app.</think>${block(invoke("read_file", { path: "src/app.ts" }))}`,
    1: `Now the notes.</think>${block(invoke("read_file", { path: "메모.txt" }))}`,
    2: "I have both.</think>Port 8080.",
  },
  "#bare": { 0: `No wrapper.</think>${withoutWrapper(invoke("read_file", { path: "src/app.ts" }))}` },
};

test("a loop against llama-server", needsTemplate, async (t) => {
  const llama = await llamaServer(t, script);

  for (const [name, loop] of everyLoop) {
    await t.test(`${name}: two calls and an answer are healthy`, async (t) => {
      const served = await gateway(t, llama);
      assert.deepEqual(await loop(served.url, "Which port?"), {
        calls: [{ path: "src/app.ts" }, { path: "메모.txt" }],
        text: "Port 8080.",
      });
      await served.report({ type: "end" });
      const verdict = served.diagnose();
      assert.deepEqual(
        [verdict.verdict, verdict.status, verdict.exchanges, verdict.calls, verdict.findings],
        ["healthy", 0, 3, 2, []],
      );
    });

    await t.test(`${name}: a missing wrapper is lost at the parser`, async (t) => {
      const served = await gateway(t, `${llama}/v1/`);
      assert.match((await loop(served.url, "#bare Which port?")).text, /DSML/);
      const verdict = served.diagnose();
      assert.deepEqual([verdict.verdict, verdict.boundary, verdict.status], ["broken", "parser", 1]);
      assert.deepEqual(
        verdict.findings.map((finding) => finding.boundary),
        ["parser", "model"],
      );
      assert.match(served.log, /error at parser/);
    });
  }

  await t.test("a result that goes back as a user message is lost at the history", async (t) => {
    const served = await gateway(t, llama);
    const client = openai(served.url);
    const messages = [{ role: "user", content: "Which port?" }];
    const { message } = (await client.chat.completions.create({ model, messages, tools })).choices[0];
    await served.report({ type: "client_event", event: "dispatched", call_id: message.tool_calls[0].id });
    messages.push(message, { role: "user", content: "export const port = 8080;" });
    await client.chat.completions.create({ model, messages, tools });
    const verdict = served.diagnose();
    assert.deepEqual([verdict.verdict, verdict.boundary], ["broken", "history"]);
  });
});
