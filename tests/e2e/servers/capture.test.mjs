// Raw capture on the real servers, and the verdicts that rest on it.
import assert from "node:assert/strict";
import { describe, test } from "node:test";

import { block, gateway, invoke } from "../kit.mjs";
import { recital, shared, sglangRouter } from "./engines.mjs";
import { ask, everyWay, nameOf, readCall, soundLoop, thought } from "./requests.mjs";

const EOS = "<｜end▁of▁sentence｜>";
const sound = soundLoop[0];
const codes = (verdict) => verdict.findings.map((finding) => finding.code);

/** Sends one request through a gateway of its own, whose model writes `completion`. */
async function observe(t, upstream, way, completion, { more, flags = ["--raw", "auto"] } = {}) {
  const { cue, prompts } = recital({ 0: completion });
  const served = await gateway(t, upstream, { flags });
  const got = await ask(served.url, way, cue, more);
  // Capture may finish after the answer, and stopping waits for it.
  await served.stop();
  return { got, cue, prompt: prompts()[0], exchange: served.exchanges().at(-1), verdict: served.diagnose() };
}

const givesRaw = (server, { protocol }) => protocol === "chat" || (server === "vllm" && protocol === "responses");

const withoutIdsAndTimes = ({ text }) => text.replace(/"(id|call_id|created|created_at|signature)":("[^"]*"|\d+)/g, "");

for (const server of ["vllm", "sglang"]) {
  for (const way of everyWay) {
    describe(`${server}, ${nameOf(way)}`, () => {
      const hasRaw = givesRaw(server, way);

      test("a sound call is healthy, and the client gets nothing of the capture", async (t) => {
        const { got, cue, prompt, exchange, verdict } = await observe(t, shared(server), way, sound);
        assert.deepEqual([verdict.verdict, codes(verdict)], ["healthy", []]);
        assert.equal(exchange.raw, hasRaw ? sound + EOS : undefined);
        assert.equal(exchange.prompt, hasRaw || server === "vllm" ? prompt : undefined);
        if (!hasRaw) assert.match(verdict.raw_unavailable, /(Messages|Responses).*--native/);
        assert.doesNotMatch(got.text, /(_ids|_messages|logprobs)":\[[^\]]|sglext/);
        // How a stream is split depends on timing.
        if (!way.stream) assert.equal(withoutIdsAndTimes(got), withoutIdsAndTimes(await ask(shared(server), way, cue)));
      });

      test("a complete call that stays text is lost at the parser", async (t) => {
        const { verdict } = await observe(t, shared(server), way, sound.replaceAll("｜DSML｜", "｜｜DSML｜｜"));
        assert.deepEqual([verdict.verdict, verdict.boundary], ["broken", "parser"]);
      });

      test("broken markup that the parser hides is the model's, or the report says how to see it", async (t) => {
        const broken = sound.slice(0, sound.indexOf(".txt"));
        const { verdict } = await observe(t, shared(server), way, broken);
        if (hasRaw) return assert.deepEqual([verdict.boundary, codes(verdict)], ["model", ["markup-broken"]]);
        assert.deepEqual([verdict.verdict, verdict.candidates], ["inconclusive", ["model", "parser"]]);
        assert.match(verdict.findings[0].next, /--native/);
        const seen = (await observe(t, shared(server), way, broken, { flags: ["--native"] })).verdict;
        assert.deepEqual([seen.boundary, codes(seen)], ["model", ["markup-broken"]]);
      });

      test("a call that the output limit cuts is not called broken markup", async (t) => {
        const long = thought + block(invoke("read_file", { path: "word ".repeat(1200) }));
        const more = { [way.protocol === "responses" ? "max_output_tokens" : "max_tokens"]: 1100 };
        const { verdict } = await observe(t, shared(server), way, long, { more });
        assert.deepEqual([verdict.boundary, codes(verdict)], ["model", ["output-cut"]]);
      });

      if (hasRaw) {
        test("nor is one that a stop string cuts, and one that it does not touch is healthy", async (t) => {
          const cut = (await observe(t, shared(server), way, sound, { more: { stop: [".txt"] } })).verdict;
          assert.deepEqual([cut.boundary, codes(cut)], ["model", ["stop-string-cut"]]);
          const prose = `${thought}One, two. STOP three.`;
          const whole = (await observe(t, shared(server), way, prose, { more: { stop: ["STOP"] } })).verdict;
          assert.deepEqual([whole.verdict, codes(whole)], ["healthy", []]);
        });
      }
    });
  }
}

const [wholeChat, streamedChat, , , wholeResponses] = everyWay;

test("SGLang alters a call whose parameter lacks its string attribute, which only the raw completion shows", async (t) => {
  const { verdict } = await observe(t, shared("sglang"), wholeChat, sound.replace(' string="true"', ""));
  assert.deepEqual([verdict.boundary, codes(verdict)], ["parser", ["arguments-altered"]]);
});

test("SGLang's whole Responses gives the completion of an answer with text, unless it spoils a character", async (t) => {
  const spoken = (path) => `${thought}One moment.${block(invoke("read_file", { path }))}`;
  const more = { include: ["reasoning.encrypted_content"] };
  const plain = await observe(t, shared("sglang"), wholeResponses, spoken("a.txt"), { more });
  assert.equal(plain.exchange.raw, spoken("a.txt") + EOS);
  assert.doesNotMatch(plain.got.text, /"logprobs":\[\{/);
  const split = await observe(t, shared("sglang"), wholeResponses, spoken("𐍈.txt"));
  assert.deepEqual([split.exchange.raw, split.verdict.verdict], [undefined, "healthy"]);
});

test("the old vLLM reports a cut second call as tool_calls, in a stream with no usage", async (t) => {
  const more = { max_tokens: 60 };
  const { got, verdict } = await observe(t, shared("vllm-old"), streamedChat, thought + block(readCall, readCall), {
    more,
  });
  assert.equal(got.events.at(-1).choices[0].finish_reason, "tool_calls");
  assert.doesNotMatch(got.text, /completion_tokens/);
  assert.deepEqual([verdict.boundary, codes(verdict)], ["model", ["output-cut"]]);
});

test("SGLang's router", async (t) => {
  const router = await sglangRouter(t);

  await t.test("is recognised, and the report says that it drops the request for token ids", async (t) => {
    const { exchange, verdict } = await observe(t, router, streamedChat, sound);
    assert.deepEqual([verdict.verdict, exchange.raw], ["healthy", undefined]);
    assert.match(verdict.raw_unavailable, /router.*--native/);
  });

  await t.test("serves --native, with its tokenizer under /v1", async (t) => {
    const { exchange, verdict } = await observe(t, router, streamedChat, sound, { flags: ["--native"] });
    assert.deepEqual([verdict.verdict, verdict.calls, exchange.raw], ["healthy", 1, sound]);
    const served = await gateway(t, router, { flags: ["--native"] });
    const counted = await ask(served.url, { protocol: "messages", route: "messages/count_tokens" }, "Hello.");
    assert.ok(counted.events[0].input_tokens > 100, counted.text);
  });
});
