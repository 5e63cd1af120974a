// The turns down the side, and the six boundaries across.
import { h } from "./dom";
import { boundaries, type Mark, type Overview, type TurnRow } from "./types";

const signs: Record<Mark, string> = { passed: "✓", failed: "✗", suspect: "?", "not observed": "·" };

function Cells({ overview, row, base }: { overview: Overview; row: TurnRow; base: string }): Node[] {
  const { findings } = overview.diagnosis;
  const here = findings.flatMap((finding, index) => (finding.turn === row.number ? [{ finding, index }] : []));
  return boundaries.map((boundary, column) => {
    const mark = row.marks[column] ?? "not observed";
    const own = here.filter(({ finding }) => finding.boundary === boundary || finding.candidates.includes(boundary));
    const isFirst = own.some(({ index }) => index === overview.decisive);
    const shown = own.find(({ finding }) => finding.severity === "error") ?? own[0];
    const state = shown?.finding.severity === "warning" ? "warned" : mark.replace(" ", "-");
    const sign = state === "warned" ? "!" : signs[mark];
    const label = `${boundary}: ${isFirst ? "first loss" : state === "warned" ? "warning" : mark}`;
    return (
      <td class={`mark ${state}${isFirst ? " first" : ""}`} title={shown?.finding.summary ?? label} aria-label={label}>
        {shown ? (
          <a href={`${base}/f/${(isFirst ? (overview.decisive ?? 0) : shown.index) + 1}`}>{sign}</a>
        ) : (
          <span>{sign}</span>
        )}
      </td>
    );
  });
}

function what(row: TurnRow): string {
  if (row.status === undefined) return "no answer";
  if (row.status >= 300) return `${row.status} ${row.says}`;
  return row.calls.length > 0 ? row.calls.join(", ") : row.says || "(no text)";
}

export function Grid({ overview, base }: { overview: Overview; base: string }): Node {
  return (
    <table class="grid">
      <thead>
        <tr>
          <th>Turn</th>
          {boundaries.map((boundary) => (
            <th class="mark">{boundary}</th>
          ))}
        </tr>
      </thead>
      <tbody>
        {overview.turns.map((row, index) => (
          <tr
            data-turn={row.number}
            class={index > 0 && overview.turns[index - 1]?.conversation !== row.conversation && "new"}
          >
            <th scope="row">
              <a class="step one-line" href={`${base}/t/${row.number}`}>
                <b>{row.number}</b>
                <span class={row.calls.length > 0 ? "called" : (row.status ?? 500) >= 300 ? "refused" : "faint"}>
                  {what(row)}
                </span>
              </a>
            </th>
            {Cells({ overview, row, base })}
          </tr>
        ))}
      </tbody>
      <caption>✓ passed &ensp; ✗ failed &ensp; ? suspect &ensp; ! warning &ensp; · not observed</caption>
    </table>
  );
}
