// One small request in each protocol, sent with no SDK in between.
import { block, invoke } from "../kit.mjs";
import { model } from "./engines.mjs";

export const protocols = ["chat", "messages", "responses"];
export const everyWay = protocols.flatMap((protocol) => [false, true].map((stream) => ({ protocol, stream })));
export const nameOf = ({ protocol, stream }) => `${protocol}, ${stream ? "streamed" : "whole"}`;

export const readCall = invoke("read_file", { path: "메모.txt" });
export const thought = "I will look.</think>";
export const soundLoop = { 0: thought + block(readCall), 1: "I have it.</think>All done." };

const schema = { type: "object", properties: { path: { type: "string" } }, required: ["path"] };
const tool = { name: "read_file", description: "Reads a file." };

const bodies = {
  chat: (messages) => ({ messages, tools: [{ type: "function", function: { ...tool, parameters: schema } }] }),
  messages: (messages) => ({
    messages,
    max_tokens: 2000,
    thinking: { type: "enabled", budget_tokens: 1024 },
    tools: [{ ...tool, input_schema: schema }],
  }),
  responses: (input) => ({
    input,
    reasoning: { effort: "high" },
    tools: [{ type: "function", ...tool, parameters: schema }],
  }),
};

export const requestBody = ({ protocol, stream }, content, more) => ({
  model,
  stream,
  chat_template_kwargs: { thinking: true },
  ...bodies[protocol]([{ role: "user", content }]),
  ...more,
});

/** Gives the status, the body as text, and its JSON: the whole answer, or each event of a stream. */
export async function post(url, protocol, body, headers = {}) {
  const answer = await fetch(`${url}/v1/${protocol === "chat" ? "chat/completions" : protocol}`, {
    method: "POST",
    headers: { "content-type": "application/json", ...headers },
    body: JSON.stringify(body),
  });
  const text = await answer.text();
  const pieces = text.startsWith("{") ? [text] : [...text.matchAll(/^data: (\{.*)$/gm)].map((match) => match[1]);
  return { status: answer.status, text, events: pieces.map(JSON.parse) };
}

/** Asks for a call of read_file, with thinking on. `more` adds members to the request. */
export const ask = (url, way, content, more) => post(url, way.route ?? way.protocol, requestBody(way, content, more));
