// The main job: real agents on the real servers, through `tooltrace run`.
import assert from "node:assert/strict";
import { describe, test } from "node:test";

import { NOTES, project, runAgent } from "../agents.mjs";
import { exchanges } from "../kit.mjs";
import { recital, shared } from "./engines.mjs";

/** Where the server itself gives the raw completion of the agent's protocol. */
const givesRaw = { vllm: ["codex", "pi"], sglang: ["pi"] };
const doubledBars = (text) => text.replaceAll("｜DSML｜", "｜｜DSML｜｜");

for (const server of ["vllm", "sglang"]) {
  for (const agent of ["claude", "codex", "pi"]) {
    describe(`${agent} on ${server}`, () => {
      const { folder, script } = project(agent);
      const run = async (turns, flags) => {
        const { cue, prompts } = recital(turns);
        return { prompts, ...(await runAgent(agent, shared(server), folder, { prompt: cue, flags })) };
      };

      for (const flag of [undefined, "--fix", "--native"]) {
        test(`finishes a loop with ${flag ?? "no flag"}`, async () => {
          const ran = await run(script[""], flag ? [flag] : []);
          assert.deepEqual([ran.verdict, ran.calls, ran.status], ["healthy", 1, 0], ran.err);
          assert.match(ran.out, /All done/);
          const prompt = ran.prompts().at(-1);
          assert.ok(prompt.includes(NOTES));
          // With no warning about it, reasoning that the model wrote must have come back.
          if (prompt.endsWith("<think>")) assert.match(prompt, /I will look\./);

          const turns = exchanges(ran.store).filter((each) => each.request?.tools);
          const hasRaw = flag === "--native" || givesRaw[server].includes(agent);
          for (const turn of turns) assert.ok(hasRaw ? turn.raw : /--native/.test(turn.raw_unavailable), ran.err);
          const warnings = turns.filter((turn) => turn.dropped).map(() => "hints-dropped");
          assert.deepEqual(
            ran.findings.map((finding) => finding.code),
            warnings,
          );
          if (flag === "--native") assert.doesNotMatch(prompt, /billing-header/);
        });
      }

      test("a call that the parser leaves as text is lost there, and --recover-calls mends it", async () => {
        const turns = { ...script[""], 0: doubledBars(script[""][0]) };
        const lost = await run(turns, []);
        assert.deepEqual([lost.verdict, lost.boundary], ["broken", "parser"], lost.err);
        const mended = await run(turns, ["--recover-calls"]);
        assert.equal(mended.verdict, "healthy", mended.err);
        assert.ok(mended.prompts().at(-1).includes(NOTES));
      });
    });
  }
}
