// The same requests go to a real server and to the simulator of it, and the answers must have the same shape and say
// the same. Where they differ, the simulator is wrong.
import assert from "node:assert/strict";
import { after, describe, test } from "node:test";

import { block, invoke, simulator, withoutWrapper } from "../kit.mjs";
import { model, pinned, recital, shared } from "./engines.mjs";
import { everyWay, nameOf, protocols, readCall, requestBody, thought } from "./requests.mjs";
import { contentOf, send, shapeOf } from "./shapes.mjs";

const sound = block(readCall);
const completions = {
  call: thought + sound,
  prose: `${thought}One, two. STOP Three.`,
  long: `${"And then. ".repeat(20)}</think>Done.`,
  "text before a call": `${thought}  Reading.${sound}`,
  "text after a call": `${thought}${sound}\nAfter.`,
  "two calls": thought + block(readCall, invoke("read_file", { path: "b", lines: [1], all: true })),
  "no reasoning": "</think>Done.",
  "empty turn": thought,
  "no end of thinking": "I will look.",
  "outer white space": " I will look.\n</think>\n Done. \n",
  "white space in a value": thought + block(invoke("read_file", { path: "  a.txt\n" })),
  "no opening wrapper": thought + withoutWrapper(readCall),
  "no closing wrapper": thought + sound.replace("\n</｜DSML｜tool_calls>", ""),
  "misspelt wrapper": thought + sound.replaceAll("tool_calls", "toolcalls"),
  "V3.2's wrapper": thought + sound.replaceAll("tool_calls", "function_calls"),
  "doubled bars": thought + sound.replaceAll("｜DSML｜", "｜｜DSML｜｜"),
  "ASCII bars": thought + sound.replaceAll("｜", "|"),
  "no DSML token": thought + sound.replaceAll("｜DSML｜", ""),
  "single quotes": thought + sound.replaceAll('"', "'"),
  "block in the reasoning": `I will look.${sound}`,
  "bare invoke in the reasoning": `I will look.\n\n${readCall}`,
  "block in a fence": `${thought}Like so:\n\`\`\`\n${sound.trim()}\n\`\`\``,
  "empty block": thought + block(""),
  "no string attribute": thought + sound.replace(' string="true"', ""),
  "value that is not JSON": thought + sound.replace('"true"', '"false"'),
  "unclosed parameter": thought + sound.replace("</｜DSML｜parameter>", ""),
  "unclosed invoke": thought + sound.replace("</｜DSML｜invoke>", ""),
  "end inside a value": thought + sound.split(".txt")[0],
  "closing tags only": `${thought}\n</｜DSML｜parameter>\n</｜DSML｜invoke>\n</｜DSML｜tool_calls>`,
  "undeclared tool": thought + block(invoke("open", { path: "a" })),
  "call without parameters": thought + block(invoke("read_file", {})),
  "wrapped arguments": thought + block(invoke("read_file", { arguments: { path: "a" } })),
  "long value": thought + block(invoke("read_file", { path: "a b ".repeat(200) })),
};

const cues = {};
const script = {};
for (const [name, completion] of Object.entries(completions)) {
  const turns = { 0: completion, 1: "I have it.</think>Done." };
  cues[name] = recital(turns).cue;
  script[cues[name]] = turns;
}

const path = (protocol) => `/v1/${protocol === "chat" ? "chat/completions" : protocol}`;
const limit = (protocol, tokens) => ({ [protocol === "responses" ? "max_output_tokens" : "max_tokens"]: tokens });
const choice = (protocol, type) => ({
  tool_choice: protocol === "messages" ? { type: type.replace("required", "any") } : type,
});
const named = (protocol, name) => ({
  tool_choice: {
    chat: { type: "function", function: { name } },
    messages: { type: "tool", name },
    responses: { type: "function", name },
  }[protocol],
});
const chatWays = everyWay.filter(({ protocol }) => protocol === "chat");
const context = 1_048_576;

/** A call and its result, as each protocol replays them. */
const replayed = (protocol, { callId = "a", resultId = "a", text = "{}" } = {}) =>
  ({
    chat: [
      {
        role: "assistant",
        tool_calls: [{ id: callId, type: "function", function: { name: "read_file", arguments: text } }],
      },
      { role: "tool", tool_call_id: resultId, content: "Text." },
    ],
    messages: [
      { role: "assistant", content: [{ type: "tool_use", id: callId, name: "read_file", input: {} }] },
      { role: "user", content: [{ type: "tool_result", tool_use_id: resultId, content: "Text." }] },
    ],
    responses: [
      { type: "function_call", call_id: callId, name: "read_file", arguments: text },
      { type: "function_call_output", call_id: resultId, output: "Text." },
    ],
  })[protocol];

const scope = { after };

for (const server of ["vllm", "sglang"]) {
  const simulated = await simulator(scope, server, { script });
  const both = (route, body) => Promise.all([simulated, shared(server)].map((url) => send(url + route, body)));

  /** `views` are what is compared of the two answers. */
  const compare = (title, route, body, views = [shapeOf, contentOf]) =>
    test(title, async () => {
      const [ours, real] = await both(route, body);
      for (const view of views) assert.deepEqual(view(ours), view(real));
    });
  const compareAnswers = (title, way, name, more, views) =>
    compare(`${title}: ${nameOf(way)}`, path(way.protocol), requestBody(way, cues[name], more), views);

  describe(`the simulated ${server}`, { concurrency: 4 }, () => {
    test("has the pinned version", async () => {
      const answer = await send(simulated + (server === "vllm" ? "/version" : "/server_info"));
      assert.equal(answer.events[0].version, `${pinned(server, server)}+simulated`);
    });

    for (const name of Object.keys(completions).filter((each) => !each.startsWith("long"))) {
      const isUsual = ["call", "prose", "text before a call", "no reasoning", "end inside a value"].includes(name);
      for (const way of isUsual ? everyWay : chatWays) compareAnswers(name, way, name);
    }

    for (const way of everyWay) {
      const { protocol } = way;
      compareAnswers("a required call", way, "call", choice(protocol, "required"));
      compareAnswers("a named call", way, "call", named(protocol, "read_file"));
      // The two count tokens differently, so the text is cut at another place.
      const cut = { ...limit(protocol, 120), thinking: undefined };
      compareAnswers("a cut call", way, "long value", cut, [shapeOf, (answer) => contentOf(answer).end]);
      if (protocol === "responses") {
        compareAnswers("raw messages", way, "call", { enable_response_messages: true });
        if (server === "sglang")
          compareAnswers("logprobs", way, "prose", { include: ["message.output_text.logprobs"] }, [
            (answer) => shapeOf(answer)[0],
            contentOf,
          ]);
      } else {
        compareAnswers("a stop string", way, "prose", { [protocol === "chat" ? "stop" : "stop_sequences"]: ["STOP"] });
      }
    }

    for (const way of chatWays) {
      const usage = way.stream && { stream_options: { include_usage: true } };
      compareAnswers("usage and token ids", way, "call", { return_token_ids: true, ...usage });
      compareAnswers("sglext", way, "call", {
        return_input_ids_in_sglext: true,
        return_output_ids_in_sglext: true,
        ...usage,
      });
      compareAnswers("a stop string in a value", way, "call", { stop: [".txt"] });
      compareAnswers("no parallel calls", way, "two calls", { parallel_tool_calls: false });
      if (server === "vllm") compareAnswers("a call under none", way, "call", choice("chat", "none"));
    }

    for (const protocol of protocols) {
      const way = { protocol, stream: false };
      const off = protocol === "responses" ? { reasoning: { effort: "none" } } : { thinking: { type: "disabled" } };
      const switches = {
        "no switch": { chat_template_kwargs: undefined, thinking: undefined, reasoning: undefined },
        "the protocol's switch alone": { chat_template_kwargs: undefined },
        "the protocol's switch off": off,
        "the template's switch off": { chat_template_kwargs: { thinking: false } },
      };
      for (const [title, more] of Object.entries(switches)) compareAnswers(title, way, "prose", more);

      const key = protocol === "responses" ? "input" : "messages";
      const history = (...turns) => ({ [key]: [{ role: "user", content: cues.call }, ...turns] });
      const withTool = (change) => JSON.parse(change(JSON.stringify({ tools: requestBody(way, "").tools })));
      const requests = {
        "a second turn": history(...replayed(protocol)),
        "arguments that are not JSON": history(...replayed(protocol, { text: '{"a' })),
        "a result for another call": history(...replayed(protocol, { resultId: "b" })),
        "a result without a call": history(replayed(protocol)[1]),
        "a call without a result": history(replayed(protocol)[0], { role: "user", content: "Go on." }),
        "a dot in a tool's name": withTool((text) => text.replace("read_file", "fs.read")),
        "a schema without a type": withTool((text) => text.replace('"type":"object",', "")),
        "a history that is no list": { [key]: 0 },
        "a choice of an unknown tool": named(protocol, "open"),
        "a limit above the context": limit(protocol, 2 * context),
        "a limit that does not fit beside the prompt": limit(protocol, context - 6),
        ...(protocol !== "responses" && { "no messages": { messages: [] } }),
        ...(protocol !== "messages" && { "a required call without tools": { tools: [], tool_choice: "required" } }),
        ...{
          chat: { "stream options without a stream": { stream_options: { include_usage: true } } },
          messages: { "a thinking budget above the limit": { max_tokens: 1000 } },
          responses: { "an earlier response": { previous_response_id: "resp_1" } },
        }[protocol],
      };
      for (const [title, more] of Object.entries(requests)) compareAnswers(title, way, "prose", more);
    }

    const tools = `## Tools\n${JSON.stringify({ name: "read_file", parameters: {} })}\n`;
    const prompt = (name) => `${tools}<｜User｜>${cues[name]}<｜Assistant｜><think>`;
    const ending = [shapeOf, (answer) => ({ ...contentOf(answer), text: undefined })];
    const plain = (title, name, more, views) =>
      compare(`plain completion, ${title}`, "/v1/completions", { model, prompt: prompt(name), ...more }, views);
    plain("a call", "call", { max_tokens: 500, return_token_ids: true });
    plain("a stop string", "prose", { max_tokens: 500, stop: "STOP" });
    plain("a null limit", "long", { max_tokens: null }, ending);
    plain("no limit", "long", {}, [...ending, (answer) => answer.events[0].usage.completion_tokens]);
    for (const tokens of [0, context - 6, 2 * context]) plain(`a limit of ${tokens}`, "prose", { max_tokens: tokens });
    for (const options of [undefined, { include_usage: true }]) {
      const more = { max_tokens: 500, stream: true, stream_options: options };
      // The simulator sends the text in one piece, and so has only the last chunks.
      const lastChunks = (answer) => shapeOf({ ...answer, events: answer.events.slice(options ? -2 : -1) });
      plain(`streamed ${options ? "with" : "without"} usage`, "call", more, [lastChunks, contentOf]);
    }

    const messages = [{ role: "user", content: "Hello." }];
    for (const [route, body] of [
      ...["/v1/models", "/version", "/health", "/props", "/api/version", "/v1/chat/completions"].map((each) => [each]),
      ...["/tokenize", "/v1/tokenize"].flatMap((each) => [
        [each, { prompt: "Hello." }],
        [each, { messages }],
      ]),
      ...["/detokenize", "/v1/detokenize"].map((each) => [each, { tokens: [500] }]),
      ["/detokenize", {}],
      ["/v1/messages/count_tokens", { messages }],
    ]) {
      // The simulator's list of a model's permissions is empty.
      const shape = (answer) =>
        shapeOf(answer).map((each) => each.filter((member) => !member.includes("permission[]")));
      compare(`${route} ${Object.keys(body ?? {})}`, route, body && { model, ...body }, [shape]);
    }

    test("tells a part of what the real one tells of itself", async () => {
      for (const route of ["/server_info", "/get_server_info", "/model_info"]) {
        const [ours, real] = await both(route);
        assert.equal(ours.status, real.status);
        for (const [key, value] of Object.entries(ours.events[0]))
          if (key !== "version") assert.equal(value, real.events[0][key], key);
      }
    });

    test("keeps and skips the same marks when it detokenizes", async () => {
      const text = `<｜begin▁of▁sentence｜><｜User｜>메모<｜Assistant｜><think>${completions.call}<｜end▁of▁sentence｜>`;
      for (const skip of [undefined, false]) {
        const roundTrip = async (url) => {
          const { tokens } = (await send(`${url}/tokenize`, { model, prompt: text })).events[0];
          return (await send(`${url}/detokenize`, { model, tokens, skip_special_tokens: skip })).events;
        };
        assert.deepEqual(await roundTrip(simulated), await roundTrip(shared(server)));
      }
    });

    test("gives the ids of the same completion, and renders tools under none alike", async () => {
      const seen = async (url) => {
        const body = requestBody(chatWays[0], cues.prose, { return_token_ids: true, tool_choice: "none" });
        const [answer] = (await send(url + path("chat"), body)).events;
        const members = { ...answer, ...answer.choices[0] };
        const text = async (tokens) =>
          Object.values((await send(`${url}/detokenize`, { model, tokens, skip_special_tokens: false })).events[0])[0];
        return [
          await text(members.token_ids ?? members.response_token_ids),
          (await text(members.prompt_token_ids)).includes("read_file"),
        ];
      };
      assert.deepEqual(await seen(simulated), await seen(shared(server)));
    });

    for (const protocol of ["chat", "messages"]) {
      const body = requestBody({ protocol, stream: false }, "Hello.");
      const hasIds = ({ status, events }) => [status, events[0].token_ids?.length > 0];
      compare(`${protocol} is rendered alone`, `${path(protocol)}/render`, body, [hasIds]);
    }

    if (server !== "sglang") return;
    const events = [(answer) => answer.events];
    for (const name of ["call", "block in the reasoning"]) {
      const text = completions[name];
      compare(
        `/separate_reasoning, ${name}`,
        "/separate_reasoning",
        { text: `<think>${text}`, reasoning_parser: "deepseek-v4" },
        events,
      );
    }
    const { tools: declared } = requestBody(chatWays[0], "");
    compare(
      "/parse_function_call",
      "/parse_function_call",
      { text: `Reading.${sound}`, tool_call_parser: "deepseekv4", tools: declared },
      events,
    );
  });
}
