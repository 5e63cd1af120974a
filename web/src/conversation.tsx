import { get, isReport } from "./api";
import { Fragment, h, Region } from "./dom";
import { FindingCard } from "./finding";
import { Grid } from "./grid";
import { TurnDetail } from "./turn";
import type { Overview, Turn, View } from "./types";

function Head({ overview, base }: { overview: Overview; base: string }): Node {
  const { diagnosis, decisive, environment } = overview;
  const cause = decisive === undefined ? undefined : diagnosis.findings[decisive];
  const setUp = ["server", "server_version", "model", "client"]
    .map((key) => environment[key])
    .filter((value) => typeof value === "string");
  return (
    <>
      <div class="title">
        <h1>{overview.title}</h1>
        <span class="faint one-line">{[overview.opening, setUp.join(" ")].filter(Boolean).join(" · ")}</span>
        {!isReport && (
          <a class="button" href={`${base}/bundle`}>
            Share a redacted report
          </a>
        )}
      </div>
      <div class={`verdict ${diagnosis.verdict}`}>
        <h2>{overview.headline}</h2>
        {cause && (
          <a id="first-loss" href={`${base}/f/${(decisive ?? 0) + 1}`}>
            Turn {cause.turn}: {cause.summary}
          </a>
        )}
        {!diagnosis.loop_tested && <p>No call was made, so the loop was not tested.</p>}
        {diagnosis.caveat && <p>{diagnosis.caveat}</p>}
      </div>
    </>
  );
}

/** Its steps are `t/NUMBER` for a turn or `f/NUMBER` for a finding. With neither it shows the first loss, or the latest turn. */
export function conversationView(id: string): View {
  const base = `#c/${id}`;
  const head = new Region();
  const grid = new Region((<nav aria-label="Turns" />) as HTMLElement);
  const findings = new Region();
  const detail = new Region();
  let latestRefresh = 0;
  let shownSteps: string | undefined;

  async function refresh(steps: string[]): Promise<void> {
    const own = ++latestRefresh;
    const overview = await get<Overview>(`conversations/${id}`);
    const all = overview.diagnosis.findings;
    const chosen = steps[0] === "f" ? Number(steps[1]) - 1 : steps[0] === "t" ? undefined : overview.decisive;
    const number = steps[0] === "t" ? Number(steps[1]) : (all[chosen ?? -1]?.turn ?? overview.turns.at(-1)?.number);
    const route = `conversations/${id}/turns/${number}`;
    const turn = await get<Turn>(route);
    if (own !== latestRefresh) return;

    head.show(overview, () => <Head overview={overview} base={base} />);
    grid.show(overview, () => <Grid overview={overview} base={base} />);
    const here = all.flatMap((finding, index) =>
      finding.turn === number || finding.exchange === number ? [{ finding, index }] : [],
    );
    findings.show([here, chosen], () =>
      here.map(({ finding, index }) => (
        <FindingCard
          finding={finding}
          link={`${base}/f/${index + 1}`}
          isChosen={index === (chosen ?? here[0]?.index)}
        />
      )),
    );
    const lostAt = here
      .filter(({ finding }) => finding.severity === "error")
      .flatMap(({ finding }) => finding.boundary ?? finding.candidates);
    detail.show([turn, lostAt], () => <TurnDetail turn={turn} route={route} base={base} lostAt={lostAt} />);

    grid.element.querySelector("[aria-current]")?.removeAttribute("aria-current");
    const row = grid.element.querySelector(`[data-turn="${number}"]`);
    row?.setAttribute("aria-current", "true");
    if (shownSteps !== steps.join()) row?.scrollIntoView({ block: "nearest" });
    shownSteps = steps.join();
  }

  return {
    root: (
      <>
        {head.element}
        <div class="columns">
          <div class="side">
            {grid.element}
            {findings.element}
          </div>
          {detail.element}
        </div>
      </>
    ),
    refresh,
  };
}
