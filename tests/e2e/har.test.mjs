// One failing loop, recorded at once by the real mitmproxy and by our gateway.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";

import { gateway, mitmproxy, report, scratch, simulator } from "./kit.mjs";
import { chat, messages, responses } from "./loops.mjs";

const withoutReasoning = (message) => ({ ...message, reasoning_content: undefined });
const cases = [
  [
    "dropped reasoning",
    "deepseek",
    undefined,
    "history",
    (url) => chat(url, "Read 메모.txt.", { replay: withoutReasoning }),
  ],
  ["a leak in a stream", "vllm", "missing-wrapper", "parser", (url) => chat(url, "Read 메모.txt.", { stream: true })],
  [
    "a dropped thinking block",
    "deepseek",
    undefined,
    "history",
    (url) => messages(url, "Read.", { stream: true, replay: (blocks) => blocks.slice(1) }),
  ],
  ["a cut call", "deepseek", "output-cut", "model", (url) => responses(url, "Read.")],
];

const essence = ({ verdict, boundary, status, findings }) => ({
  verdict,
  boundary,
  status,
  findings: findings.map(({ code, exchange, summary, evidence }) => ({ code, exchange, summary, evidence })),
});

for (const [name, server, fault, boundary, loop] of cases) {
  test(`${name}: mitmproxy's HAR gives the verdict of our own recording`, async (t) => {
    const har = join(scratch(), "loop.har");
    const served = await gateway(t, await simulator(t, server, { fault }));
    const proxy = await mitmproxy(t, served.url, har);
    await loop(proxy.url).catch(() => {});
    await proxy.stop();
    const own = essence(served.diagnose());
    assert.equal(own.boundary, boundary);
    assert.deepEqual(essence(report(["diagnose", har])), own);
  });
}
