// `tooltrace run` with the real coding agents.
import assert from "node:assert/strict";
import { createServer, request } from "node:http";
import { describe, test } from "node:test";

import { agents, NOTES, project, runAgent, VENDOR_KEY } from "./agents.mjs";
import { diagnose, exchanges, listen, recorded, simulator } from "./kit.mjs";

/** A relay that keeps all that it is sent. */
async function witness(scope, upstream) {
  const seen = [];
  const server = createServer(async (incoming, reply) => {
    const body = Buffer.concat(await incoming.toArray());
    seen.push({ headers: incoming.headers, body: body.toString() });
    const { method, headers } = incoming;
    request(upstream + incoming.url, { method, headers }, (answer) =>
      answer.pipe(reply.writeHead(answer.statusCode, answer.headers)),
    ).end(body);
  });
  return { seen, url: `http://127.0.0.1:${await listen(scope, server)}` };
}

const place = (ran) => [ran.verdict, ran.boundary];
const events = (ran) => recorded(ran.store).flatMap((line) => line.event ?? []);
const sawNotes = (ran) => exchanges(ran.store).some((each) => JSON.stringify(each.request).includes(NOTES));

for (const [name, agent] of Object.entries(agents)) {
  describe(name, { concurrency: 2 }, () => {
    const { folder, script } = project(name);
    const run = async (t, options = {}) =>
      runAgent(name, await simulator(t, "deepseek", { script, fault: options.fault }), folder, options);

    test("reads a file and is healthy, by its own events too", async (t) => {
      const ran = await run(t, { args: agent.events });
      assert.deepEqual([...place(ran), ran.status, ran.calls], ["healthy", null, 0, 1], ran.err);
      assert.ok(sawNotes(ran));
      assert.match(ran.out, /All done/);
      assert.deepEqual(events(ran), ["received", "dispatched", "result"]);
    });

    test("a leaked call is lost at the parser, and the exit status stays the agent's", async (t) => {
      const ran = await run(t, { prompt: "#bare" });
      assert.deepEqual([...place(ran), ran.status], ["broken", "parser", 0], ran.err);
    });

    test("finishes with --recover-calls", async (t) => {
      const ran = await run(t, { prompt: "#bare", flags: ["--recover-calls", "--check"] });
      assert.deepEqual([...place(ran), ran.status], ["healthy", null, 0], ran.err);
      assert.ok(sawNotes(ran));
      assert.match(ran.out, /All done/);
    });

    test("a denied permission is lost at the harness, also when it is diagnosed later", async (t) => {
      const args = name === "opencode" ? agent.events : [];
      const ran = await run(t, { prompt: "#denied", home: agent.denied.home, flags: ["--check"], args });
      assert.deepEqual([...place(ran), ran.status], ["broken", "harness", 1], ran.err);
      assert.equal(ran.findings[0].code, "permission-denied", ran.err);
      assert.deepEqual(place(diagnose(ran.store)), ["broken", "harness"]);
    });

    test("an unknown finish reason loses the call only in an agent that drops it", async (t) => {
      const ran = await run(t, { fault: "unknown-finish" });
      assert.deepEqual(place(ran), agent.dropsUnknownFinish ? ["broken", "harness"] : ["healthy", null], ran.err);
    });

    test("the user's own base URL loses, their model stays, and their key goes nowhere", async (t) => {
      const hosted = await simulator(t, "deepseek", { script });
      const [upstream, other] = [await witness(t, hosted), await witness(t, hosted)];
      const home = agent.elsewhere(other.url);
      const ran = await runAgent(name, upstream.url, folder, { home });
      assert.deepEqual([...place(ran), ran.calls, other.seen], ["healthy", null, 1, []], ran.err);
      assert.doesNotMatch(
        JSON.stringify([upstream.seen, recorded(ran.store)]),
        new RegExp(`${VENDOR_KEY}|Bearer tooltrace-`),
      );
      assert.ok(upstream.seen.every((each) => each.headers.authorization === "Bearer dummy-upstream-key"));
      assert.equal(exchanges(ran.store).find((each) => each.request?.tools).request.model, agent.model ?? "own-model");
      for (const [path, text] of Object.entries(home)) assert.equal(ran.fileInHome(path), text);
    });
  });
}
