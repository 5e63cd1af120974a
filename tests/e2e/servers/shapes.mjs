// Two views of an answer that do not depend on its ids, its token counts or where its stream was split.

/** Sends `body`, or a GET without one. Gives the status and the answer's JSON: the whole of it, or each event. */
export async function send(url, body) {
  const post = { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) };
  const answer = await fetch(url, body && post);
  const text = await answer.text();
  const pieces = text.startsWith("{") ? [text] : [...text.matchAll(/^data: (\{.*)$/gm)].map((match) => match[1]);
  return { status: answer.status, events: pieces.map((piece) => JSON.parse(piece)), isDone: text.includes("[DONE]") };
}

/** These members name a kind of thing, so their values are a part of the shape. */
const kinds = /\.(object|role|status|finish_reason|(?<!error\.)type)$/;

function membersOf(value, path) {
  if (Array.isArray(value)) return [`${path}: list`, ...value.flatMap((item) => membersOf(item, `${path}[]`))];
  if (value === null || kinds.test(path)) return [`${path}: ${value}`];
  if (typeof value !== "object") return [`${path}: ${typeof value}`];
  const inside = value.type && path.endsWith("[]") ? `${path}(${value.type})` : path;
  return [`${path}: object`, ...Object.entries(value).flatMap(([key, each]) => membersOf(each, `${inside}.${key}`))];
}

/** Which deltas share a Chat chunk depends on where the tokens end, so each is a shape of its own. */
function withDeltasApart(event) {
  if (!event.choices?.[0]?.delta) return [event];
  const { delta, ...choice } = event.choices[0];
  const members = Object.entries(delta).flatMap(([key, value]) =>
    [value].flat().map((each) => ({ delta: { [key]: each } })),
  );
  return [{ ...event, choices: [choice] }, ...members];
}

/** The status, and then each kind of event once, as the sorted list of its members with their types. */
export function shapeOf({ status, events, isDone }) {
  const shapes = events.flatMap(withDeltasApart).map((event) => [...new Set(membersOf(event, ""))].sort().join("\n"));
  return [[`status ${status}`, `[DONE] ${isDone}`], ...[...new Set(shapes)].sort().map((shape) => shape.split("\n"))];
}

/** What a client gets out of the answer, in any protocol. Of an error, that is how its message starts. */
export function contentOf({ status, events }) {
  if (status !== 200) {
    const { message } = events[0].error ?? events[0];
    return { error: message.split("\n")[0].replace(/\d+/g, "N").replace("errors", "error").slice(0, 20) };
  }
  const content = { reasoning: "", text: "", calls: [], end: [] };
  const addPart = (part) => {
    if (part.name) content.calls.push({ name: part.name, arguments: "" });
    const input = part.input && Object.keys(part.input).length > 0 ? JSON.stringify(part.input) : "";
    const piece = part.arguments || part.partial_json || input;
    if (piece) content.calls.at(-1).arguments += piece;
    content.reasoning += part.reasoning ?? part.reasoning_content ?? part.thinking ?? "";
    if (part.text) content[part.type === "reasoning_text" ? "reasoning" : "text"] += part.text;
    if (typeof part.content === "string") content.text += part.content;
    for (const inner of [part.content, part.tool_calls].filter(Array.isArray).flat()) addPart(inner.function ?? inner);
    content.end.push(...[part.finish_reason, part.stop_reason, part.stop_sequence, part.matched_stop].filter(Boolean));
  };
  const withoutSpacing = () => {
    for (const call of content.calls) call.arguments = call.arguments.replaceAll('": ', '":');
    return content;
  };
  const response = events.at(-1).response ?? events[0];
  if (response.object === "response") {
    response.output.forEach(addPart);
    return {
      ...withoutSpacing(),
      end: [response.status, response.incomplete_details, response.output_messages?.[0].message],
    };
  }
  for (const event of events) {
    const part = event.choices?.[0] ?? event;
    [part.message, part.content_block, part.delta, part].filter(Boolean).forEach(addPart);
  }
  return withoutSpacing();
}
