import { get } from "./api";
import { fill, Fragment, h } from "./dom";
import type { Bundle, View } from "./types";
import { CopyButton, download, size, Trouble } from "./widgets";

const kinds = ["prompts", "reasoning", "answers", "arguments", "results", "errors", "setup"];

/** `subject` is the route of a conversation or a run, and `back` the link to it. */
export function bundleView(subject: string, back: string): View {
  const preview = (<div />) as HTMLElement;
  let latest = 0;
  const choices = (
    <form class="filters" onchange={() => make().catch((cause: unknown) => fill(preview, <Trouble cause={cause} />))}>
      <span>Leave unredacted:</span>
      {kinds.map((kind) => (
        <label>
          <input type="checkbox" name="keep" value={kind} /> {kind}
        </label>
      ))}
    </form>
  ) as HTMLFormElement;

  async function make(): Promise<void> {
    const own = ++latest;
    const kept = new FormData(choices).getAll("keep") as string[];
    // What is on the screen must never be another bundle than the boxes say.
    fill(preview, <p class="empty">Redacting…</p>);
    const { files, mismatch, headline } = await get<Bundle>(`${subject}/bundle?keep=${kept.join()}`);
    if (own !== latest) return;
    const issue = files[0]?.text ?? "";
    fill(preview, [
      mismatch ? <p class="notice">{mismatch}</p> : <p>The redacted copy gets the same verdict: {headline}.</p>,
      kept.length > 0 && <p class="notice">These files hold your {kept.join(", ")}. Read them before you post them.</p>,
      <div class="buttons">
        <CopyButton text={() => issue}>Copy issue.md</CopyButton>
        {files.map(({ name, text }) => (
          <button type="button" onclick={() => download(name, new Blob([text]))}>
            Download {name} <span class="faint">{size(new Blob([text]).size)}</span>
          </button>
        ))}
      </div>,
      <pre class="whole">{issue}</pre>,
    ]);
  }

  return {
    root: (
      <>
        <div class="title">
          <h1>Redacted report</h1>
          <span class="faint one-line">Only structure, tool names and the set-up survive.</span>
          <a class="button" href={back}>
            Back
          </a>
        </div>
        {choices}
        {preview}
      </>
    ),
    refresh: () => (latest === 0 ? make() : Promise.resolve()),
  };
}
