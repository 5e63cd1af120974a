// Both servers close a connection that has been idle for 5 s, and announce nothing.
import assert from "node:assert/strict";
import { connect, createServer } from "node:net";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { gateway, listen } from "../kit.mjs";
import { recital, shared } from "./engines.mjs";
import { ask, soundLoop } from "./requests.mjs";

const DELAY_MS = 300;

/** A link to `upstream` on which bytes, and the end of a connection, take DELAY_MS each way. */
async function slowLink(scope, upstream) {
  const link = { connections: 0 };
  const pass = (from, to) => {
    from.on("data", (bytes) => setTimeout(() => to.write(bytes), DELAY_MS));
    from.on("close", () => setTimeout(() => to.end(), DELAY_MS));
    from.on("error", () => {}); // A write after the other side's close, which is what the test provokes.
    scope.after(() => from.destroy());
  };
  const server = createServer((near) => {
    link.connections++;
    const far = connect(new URL(upstream).port, "127.0.0.1");
    pass(near, far);
    pass(far, near);
  });
  return Object.assign(link, { url: `http://127.0.0.1:${await listen(scope, server)}` });
}

describe("an idle connection", { concurrency: true }, () => {
  for (const server of ["vllm", "sglang"]) {
    test(`to ${server} is used again at once, and not when the server is about to close it`, async (t) => {
      const link = await slowLink(t, shared(server));
      const { url } = await gateway(t, link.url, { flags: ["--threads", "1"] });
      const { cue, prompts } = recital(soundLoop);
      const status = async () => (await ask(url, { protocol: "chat", stream: false }, cue)).status;

      assert.deepEqual([await status(), await status(), link.connections], [200, 200, 1]);
      // The server's close is on its way, and the request would cross it.
      await sleep(5000 - DELAY_MS);
      assert.deepEqual([await status(), link.connections, prompts().length], [200, 2, 3]);
    });
  }
});
