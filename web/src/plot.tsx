import { h } from "./dom";
import type { Matrix } from "./types";

const [left, width, right, rowHeight] = [170, 520, 290, 34];

const percent = (share: number): string => `${Math.round(share * 100)}%`;

/** For each cell, the share of calls that were lost, with its 95% interval. */
export function Plot({ cells, effects }: Pick<Matrix, "cells" | "effects">): Node {
  const top = Math.min(1, Math.ceil(Math.max(0.2, ...cells.map((cell) => cell.lost.high)) * 5) / 5);
  const x = (share: number): number => left + (share / top) * width;
  const bottom = cells.length * rowHeight;
  return (
    <svg
      class="plot"
      viewBox={`0 0 ${left + width + right} ${bottom + 44}`}
      role="img"
      aria-label="Calls lost in each cell"
    >
      {[0, 1, 2, 3, 4].map((step) => [
        <line class="rule" x1={x((step * top) / 4)} x2={x((step * top) / 4)} y1={0} y2={bottom} />,
        <text class="faint" x={x((step * top) / 4)} y={bottom + 16} text-anchor="middle">
          {percent((step * top) / 4)}
        </text>,
      ])}
      <text class="faint" x={x(top / 2)} y={bottom + 38} text-anchor="middle">
        calls lost, with the 95% interval
      </text>
      {cells.map(({ name, lost, by_boundary }, index) => {
        const y = (index + 0.5) * rowHeight;
        const places = Object.entries(by_boundary).map(([boundary, rate]) => `${boundary} ${rate.count}`);
        return (
          <g class={effects.some((effect) => effect.cell === name && effect.significant) ? "cell implicated" : "cell"}>
            <text x={left - 16} y={y + 5} text-anchor="end">
              {name}
            </text>
            {lost.total > 0 && [
              <line x1={x(lost.low)} x2={x(lost.high)} y1={y} y2={y} />,
              <circle cx={x(lost.rate)} cy={y} r={6} />,
            ]}
            <text x={left + width + 16} y={y + 5}>
              {lost.total > 0 ? [`${lost.count}/${lost.total}`, ...places].join(" · ") : "not counted"}
            </text>
          </g>
        );
      })}
    </svg>
  );
}
