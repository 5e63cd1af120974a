import { type Child, fill, h } from "./dom";
import type { Field, Health } from "./types";

export const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? "" : "s"}`;

export const size = (bytes: number): string =>
  bytes < 1000 ? `${bytes} B` : bytes < 1e6 ? `${(bytes / 1e3).toFixed(1)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;

export const duration = (micros: number): string =>
  micros < 1e6 ? `${Number((micros / 1e3).toPrecision(3))} ms` : `${(micros / 1e6).toFixed(1)} s`;

export const moment = (time: string): string =>
  new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });

export function Trouble({ cause }: { cause: unknown }): Node {
  const message = cause instanceof Error ? cause.message : String(cause);
  return (
    <p class="notice" role="alert">
      {message.startsWith("tooltrace") ? message : message.charAt(0).toUpperCase() + message.slice(1)}.
    </p>
  );
}

export function Badge({ health, children }: { health: Health; children?: Child }): Node {
  return <span class={`badge ${health}`}>{children}</span>;
}

export function Rows({ rows }: { rows: [string, Child][] }): Node {
  const filled = rows.filter(([, value]) => value !== undefined && value !== "" && value !== false);
  return <dl>{filled.map(([label, value]) => [<dt>{label}</dt>, <dd>{value}</dd>])}</dl>;
}

export const code = (text: string | undefined): Child => !!text && <pre tabindex={text.length > 600 && 0}>{text}</pre>;

export function CopyButton({ text, children }: { text: () => Promise<string> | string; children?: Child }): Node {
  const button = (<button type="button">{children}</button>) as HTMLElement;
  const copy = async (): Promise<void> => navigator.clipboard.writeText(await text());
  const say = (word: string): void => {
    fill(button, word);
    setTimeout(() => fill(button, children), 1500);
  };
  button.onclick = () =>
    copy().then(
      () => say("Copied"),
      () => say("Could not copy"),
    );
  return button;
}

export function download(name: string, bytes: Blob): void {
  const url = URL.createObjectURL(new Blob([bytes], { type: "application/octet-stream" }));
  ((<a href={url} download={name} />) as HTMLElement).click();
  setTimeout(() => URL.revokeObjectURL(url), 10_000);
}

/** Marks the stretch of `text` between what it has in common with `other` at its two ends. */
function marked(text: string, other: string): Child {
  const [own, others] = [[...text], [...other]];
  const shorter = Math.min(own.length, others.length);
  let start = 0;
  while (start < shorter && own[start] === others[start]) start++;
  let end = 0;
  while (end < shorter - start && own.at(-end - 1) === others.at(-end - 1)) end++;
  const part = (from: number, to?: number): string => own.slice(from, to).join("");
  return [part(0, start), <mark>{part(start, own.length - end)}</mark>, part(own.length - end)];
}

export function Diff({ fields, heads }: { fields: Field[]; heads: [string, string] }): Node {
  const side = (field: Field, text?: string, other?: string): Child =>
    text === undefined ? <em>absent</em> : <pre>{field.same ? text : marked(text, other ?? "")}</pre>;
  return (
    <table class="diff">
      <thead>
        <tr>
          <th>Field</th>
          <th>{heads[0]}</th>
          <th>{heads[1]}</th>
        </tr>
      </thead>
      <tbody>
        {fields.map((field) => (
          <tr class={field.same ? "same" : "changed"}>
            <th scope="row">
              {field.same ? "" : "≠ "}
              {field.field}
            </th>
            <td>{side(field, field.before, field.after)}</td>
            <td>
              {field.same && field.before === field.after ? <em>the same</em> : side(field, field.after, field.before)}
            </td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}
