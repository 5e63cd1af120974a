import { get, isReport } from "./api";
import { type Child, Fragment, h, Region } from "./dom";
import { Plot } from "./plot";
import type { Checklist, Run, View } from "./types";
import { Badge, code, moment } from "./widgets";

const signs: Record<string, string> = { pass: "✓", fail: "✗", unknown: "?", skip: "–" };

function outcome(run: Run): Child {
  if (run.implicated?.length) return <Badge health="broken">{run.implicated.join(", ")} implicated</Badge>;
  if (run.implicated) return <Badge health="inconclusive">no factor implicated</Badge>;
  if (run.result === "unknown") return <Badge health="inconclusive">not shown</Badge>;
  return (
    run.result && (
      <Badge health={run.result === "pass" ? "healthy" : "broken"}>{run.result === "pass" ? "passed" : "failed"}</Badge>
    )
  );
}

function Checks({ columns, checklist }: Omit<Checklist, "result">): Node {
  return (
    <table class="checks">
      <thead>
        <tr>
          <th />
          <th>Check</th>
          {columns.map((column) => (
            <th>{column}</th>
          ))}
        </tr>
      </thead>
      <tbody>
        {checklist.map(({ row, title, checks }) => (
          <tr>
            <td class="faint">{row}</td>
            <th scope="row">{title}</th>
            {checks.map(({ status, detail }) => (
              <td class={status}>
                <b aria-label={status}>{signs[status]}</b> {detail}
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

function frozenPair({ frozen, checked }: Run): Child {
  if (!frozen) return null;
  return [
    <h2>Frozen pair</h2>,
    <p>
      The two requests differ only in the cause, <span class="tag">{frozen.cause}</span>. In the passing one,{" "}
      {frozen.difference}.
    </p>,
    checked && <Checks {...checked} />,
    frozen.targets.flatMap((target) =>
      (["failing", "passing"] as const).map((sample) => (
        <details>
          <summary>
            The {sample} request for {target.server} {target.base_url}
          </summary>
          {code(target[sample])}
          {sample === "failing" && code(target.error)}
        </details>
      )),
    ),
  ];
}

export function runView(name: string): View {
  const region = new Region();
  const draw = (run: Run): Child => [
    <div class="title">
      <h1>{run.type === "matrix" ? "Matrix" : run.type === "probe" ? "Probe" : "Reproduction"}</h1>
      {outcome(run)}
      <span class="faint one-line">{run.time && moment(run.time)}</span>
      <a class="button" href={isReport ? "#c/1" : `#runs/${name}/bundle`}>
        {isReport ? "Show its trace" : "Share a redacted report"}
      </a>
    </div>,
    run.cells && <Plot cells={run.cells} effects={run.effects ?? []} />,
    run.conclusions && (
      <ul>
        {run.conclusions.map((conclusion) => (
          <li>{conclusion}</li>
        ))}
      </ul>
    ),
    run.checklist && <Checks columns={run.columns ?? []} checklist={run.checklist} />,
    frozenPair(run),
  ];
  return {
    root: region.element,
    async refresh() {
      const run = await get<Run>(`runs/${name}`);
      region.show(run, () => draw(run));
    },
  };
}

export function runsView(): View {
  const region = new Region();
  const draw = (runs: (Run & { name: string; error?: string })[]): Node =>
    runs.length === 0 ? (
      <p class="empty">There is no run yet. tooltrace probe and tooltrace matrix keep theirs here.</p>
    ) : (
      <table class="list">
        <tbody>
          {runs.map((run) => (
            <tr>
              <td>
                <a class="step" href={`#runs/${encodeURIComponent(run.name)}`}>
                  {run.name}
                </a>
              </td>
              <td>{outcome(run)}</td>
              <td class="wide">
                <div class="one-line">{run.error ?? run.columns?.join(", ")}</div>
              </td>
              <td class="faint">{run.time && moment(run.time)}</td>
            </tr>
          ))}
        </tbody>
      </table>
    );
  return {
    root: (
      <>
        <h1>Runs</h1>
        {region.element}
      </>
    ),
    async refresh() {
      const runs = await get<Parameters<typeof draw>[0]>("runs");
      region.show(runs, () => draw(runs));
    },
  };
}
