// One turn, in the order of the boundaries that its call crosses.
import { getBytes } from "./api";
import { type Child, fill, Fragment, h } from "./dom";
import { Timeline } from "./timeline";
import type { Turn } from "./types";
import { code, CopyButton, counted, Diff, download, duration, Rows, size, Trouble } from "./widgets";

const mostBytesShown = 200_000;

function asked({ news, messages, tools, model, protocol, exchange }: Turn): Child {
  return [
    <p class="faint">
      {[protocol, model, counted(messages, "message"), counted(tools, "tool"), exchange.url]
        .filter(Boolean)
        .join(" · ")}
    </p>,
    <Rows rows={news.map(({ role, text }) => [role, code(text)])} />,
  ];
}

function delivery({ exchange, streamed, timeline }: Turn): Child {
  const facts = [
    exchange.status === undefined ? "no answer" : `status ${exchange.status}`,
    streamed ? "streamed" : exchange.status !== undefined && "in one piece",
    exchange.duration_us !== undefined && duration(exchange.duration_us),
    exchange.ended !== "complete" && exchange.ended?.replace("_", " "),
  ];
  return [
    <p class="faint">{facts.filter(Boolean).join(" · ")}</p>,
    code(exchange.error),
    timeline.length > 0 && <Timeline ticks={timeline} end={exchange.duration_us ?? 0} />,
  ];
}

function written({ written: { source, pieces }, exchange }: Turn): Child {
  if (source === "none")
    return (
      <p class="faint">
        The raw completion was not captured.{" "}
        {exchange.raw_unavailable ?? "--raw auto does that, where the server can give it."}
      </p>
    );
  return [
    source !== "raw" && <p class="faint">The raw completion was not captured. This markup was left in the {source}.</p>,
    <pre class="dsml" tabindex={0}>
      {pieces.map(({ kind, text, note }) => [
        <span class={kind}>{text}</span>,
        note && <span class={`note ${kind}`}>{note}</span>,
      ])}
    </pre>,
  ];
}

function parsed({ answer }: Turn): Child {
  return (
    <Rows
      rows={[
        ["error", code(answer.error)],
        [answer.reasoning_field, code(answer.reasoning)],
        ["content", code(answer.content)],
        ...answer.calls.map((call): [string, Child] => [
          "call",
          [code(`${call.name} ${call.arguments}`), <small class="faint">{call.id}</small>],
        ]),
        ["calls", answer.calls.length === 0 && answer.error === undefined && "none"],
        ["finish reason", answer.finish_reason],
      ]}
    />
  );
}

function handled({ calls }: Turn): Child {
  if (calls.length === 0) return <p class="faint">The agent got no call.</p>;
  return calls.map((call) => [
    <p>
      <b>{call.name}</b>{" "}
      <span class="faint">
        {call.ran ? "was run." : "shows no sign of having run."}{" "}
        {call.events.length === 0 && "The agent reported no events."}
      </span>
    </p>,
    <Rows
      rows={[
        ...call.events.map((event): [string, Child] => [
          event.event.replace("_", " "),
          code(event.detail ?? event.arguments) || "✓",
        ]),
        ["result sent", code(call.result)],
      ]}
    />,
  ]);
}

function replayed({ sequel }: Turn, base: string): Child {
  if (!sequel) return <p class="faint">No later request follows this turn.</p>;
  return [
    <p class="faint">
      <a href={`${base}/t/${sequel.number}`}>Request {sequel.number}</a>{" "}
      {sequel.has_turn ? "carries this turn back" : "leaves this turn out"}, and was{" "}
      {sequel.accepted ? "accepted" : "not accepted"}.
    </p>,
    <Diff fields={sequel.fields} heads={["The server returned", "The client sent back"]} />,
  ];
}

function repaired({ repairs, changes }: Turn): Child {
  return [
    <p class="faint">{repairs.map(({ kind, count }) => `${kind.replaceAll("_", " ")} × ${count}`).join(" · ")}</p>,
    changes.map(({ title, fields }) => [
      <h4>{title}</h4>,
      <Diff fields={fields.filter((field) => !field.same)} heads={["Before", "After"]} />,
    ]),
  ];
}

function exact({ parts, number }: Turn, route: string): Child {
  const shown = (<div />) as HTMLElement;
  async function show(name: string): Promise<void> {
    const bytes = await getBytes(`${route}/${name}`);
    fill(shown, [
      code((await bytes.slice(0, mostBytesShown).text()) || "(empty)"),
      <button type="button" onclick={() => download(`${name}-${number}.txt`, bytes)}>
        Download {bytes.size > mostBytesShown && "all"} {size(bytes.size)}
      </button>,
    ]);
  }
  return [
    <div class="buttons">
      {parts.map(({ name, bytes }) => (
        <button
          type="button"
          onclick={() => show(name).catch((cause: unknown) => fill(shown, <Trouble cause={cause} />))}
        >
          {name} <span class="faint">{size(bytes)}</span>
        </button>
      ))}
      <CopyButton text={async () => (await getBytes(`${route}/curl`)).text()}>Copy as curl</CopyButton>
    </div>,
    shown,
  ];
}

export function TurnDetail({
  turn,
  route,
  base,
  lostAt,
}: {
  turn: Turn;
  route: string;
  base: string;
  lostAt: string[];
}): Node {
  const section = (name: string, title: string, body: Child): Node => (
    <section id={name} class={lostAt.includes(name) && "lost"}>
      <h3>
        {name} <span class="faint">{title}</span>
      </h3>
      {body}
    </section>
  );
  const wasAnswered = (turn.exchange.status ?? 500) < 300;
  return (
    <>
      {section("request", `what was new in request ${turn.number}`, asked(turn))}
      {section("runtime", "how the answer came", [delivery(turn), !wasAnswered && code(turn.answer.error)])}
      {(wasAnswered || turn.written.source === "raw") && section("model", "what it wrote", written(turn))}
      {wasAnswered && [
        section("parser", "what the server returned", parsed(turn)),
        section("harness", "what the agent did", handled(turn)),
        section("history", "what went back", replayed(turn, base)),
      ]}
      {turn.repairs.length > 0 && section("repairs", "what the gateway changed", repaired(turn))}
      {section("bytes", "exactly as recorded", exact(turn, route))}
    </>
  );
}
