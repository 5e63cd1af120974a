import { h } from "./dom";
import type { Tick } from "./types";
import { duration, size } from "./widgets";

const lanes = ["reasoning", "content", "call", "other"] as const;
const [left, width, laneHeight] = [76, 560, 18];

/** When each piece of a stream came. `end` is the length of the exchange, in microseconds. */
export function Timeline({ ticks, end }: { ticks: Tick[]; end: number }): Node {
  const last = Math.max(end, ticks.at(-1)?.us ?? 0, 1);
  const bottom = lanes.length * laneHeight;
  const label = `The first piece came after ${duration(ticks[0]?.us ?? 0)}, and the stream ended after ${duration(last)}`;
  return (
    <svg class="timeline" viewBox={`0 0 ${left + width + 4} ${bottom + 18}`} role="img" aria-label={label}>
      {lanes.map((lane, index) => [
        <text x={0} y={index * laneHeight + 13}>
          {lane}
        </text>,
        <line x1={left} x2={left + width} y1={index * laneHeight + 9} y2={index * laneHeight + 9} />,
      ])}
      {ticks.map((tick) => (
        <rect
          class={tick.part}
          x={left + (tick.us / last) * width}
          y={lanes.indexOf(tick.part) * laneHeight + 2}
          width={3}
          height={14}
        >
          <title>{`${size(tick.bytes)} after ${duration(tick.us)}`}</title>
        </rect>
      ))}
      {(["start", "middle", "end"] as const).map((anchor, index) => (
        <text x={left + (index * width) / 2} y={bottom + 13} text-anchor={anchor}>
          {duration((index * last) / 2)}
        </text>
      ))}
    </svg>
  );
}
