// One tool loop for each protocol, with the real SDKs. Each gives the calls that it got and the final text.
import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";

export const schema = {
  type: "object",
  properties: { path: { type: "string" }, limit: { type: "integer" } },
  required: ["path"],
};
export const tools = [
  { type: "function", function: { name: "read_file", description: "Read a file.", parameters: schema } },
];
export const model = "scripted";
export const openai = (url) => new OpenAI({ baseURL: `${url}/v1`, apiKey: "dummy", maxRetries: 0 });
const MOST_TURNS = 6;

async function chatMessage(client, body, stream) {
  if (!stream) return (await client.chat.completions.create(body)).choices[0].message;
  // The SDK's own accumulator keeps only the last piece of the reasoning.
  const events = client.chat.completions.stream(body);
  const reasoning = {};
  for await (const chunk of events) {
    for (const key of ["reasoning_content", "reasoning"]) {
      const piece = chunk.choices[0]?.delta[key];
      if (typeof piece === "string") reasoning[key] = (reasoning[key] ?? "") + piece;
    }
  }
  return { ...(await events.finalMessage()), ...reasoning };
}

/** `replay` may change the assistant's message before it goes back. */
export async function chat(url, prompt, { stream = false, replay = (message) => message, more = {} } = {}) {
  const messages = [{ role: "user", content: prompt }];
  const calls = [];
  while (messages.length < 2 * MOST_TURNS) {
    const message = await chatMessage(openai(url), { model, messages, tools, ...more }, stream);
    if (!message.tool_calls?.length) return { calls, text: message.content };
    messages.push(replay(message));
    for (const call of message.tool_calls) {
      calls.push(JSON.parse(call.function.arguments));
      messages.push({ role: "tool", tool_call_id: call.id, content: `contents ${calls.length}` });
    }
  }
  throw new Error("the loop did not end");
}

export async function messages(url, prompt, { stream = false, replay = (blocks) => blocks, more = {} } = {}) {
  const client = new Anthropic({ baseURL: url, apiKey: "dummy", maxRetries: 0 });
  const history = [{ role: "user", content: prompt }];
  const calls = [];
  while (history.length < 2 * MOST_TURNS) {
    const body = {
      model,
      max_tokens: 1024,
      messages: history,
      tools: [{ name: "read_file", input_schema: schema }],
      ...more,
    };
    const { content, stop_reason } = await (stream
      ? client.messages.stream(body).finalMessage()
      : client.messages.create(body));
    if (stop_reason !== "tool_use") return { calls, text: content.map((block) => block.text ?? "").join("") };
    const uses = content.filter((block) => block.type === "tool_use");
    const results = uses.map((use) => ({
      type: "tool_result",
      tool_use_id: use.id,
      content: `contents ${calls.push(use.input)}`,
    }));
    history.push({ role: "assistant", content: replay(content) }, { role: "user", content: results });
  }
  throw new Error("the loop did not end");
}

async function responseOutput(client, body, stream, strict) {
  if (!stream) return (await client.responses.create(body)).output;
  if (strict) return (await client.responses.stream(body).finalResponse()).output;
  // llama.cpp's events have no indexes, which the SDK's accumulator needs.
  const output = [];
  for await (const event of await client.responses.create({ ...body, stream })) {
    if (event.type === "response.output_item.done") output.push(event.item);
  }
  return output;
}

export async function responses(
  url,
  prompt,
  { stream = false, replay = (items) => items, strict = false, more = {} } = {},
) {
  const input = [{ role: "user", content: prompt }];
  const calls = [];
  while (input.length < 4 * MOST_TURNS) {
    const body = { model, input, tools: [{ type: "function", name: "read_file", parameters: schema }], ...more };
    const output = await responseOutput(openai(url), body, stream, strict);
    const made = output.filter((item) => item.type === "function_call");
    const text = output
      .flatMap((item) => (item.type === "message" ? item.content.map((part) => part.text) : []))
      .join("");
    if (made.length === 0) return { calls, text };
    input.push(...replay(output));
    for (const call of made) {
      input.push({
        type: "function_call_output",
        call_id: call.call_id,
        output: `contents ${calls.push(JSON.parse(call.arguments))}`,
      });
    }
  }
  throw new Error("the loop did not end");
}

/** Each protocol, streamed and not, as [name, loop]. */
export const everyLoop = Object.entries({ chat, messages, responses }).flatMap(([protocol, loop]) =>
  [false, true].map((stream) => [
    `${protocol}, ${stream ? "streamed" : "whole"}`,
    (url, prompt, options) => loop(url, prompt, { stream, ...options }),
    protocol,
  ]),
);
