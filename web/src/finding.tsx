import { h } from "./dom";
import type { Finding } from "./types";
import { code, CopyButton, Rows } from "./widgets";

export const placeOf = (finding: Finding): string => finding.boundary ?? finding.candidates.join(" or ");

export function FindingCard({ finding, link, isChosen }: { finding: Finding; link: string; isChosen: boolean }): Node {
  const { command, known } = finding;
  const reports = known?.map((report) => (
    <div>
      <a href={report.url} target="_blank" rel="noreferrer">
        {report.title}
      </a>{" "}
      <span class="faint">
        ({report.state}
        {!report.fits_version && ", and not known of this version"})
      </span>
    </div>
  ));
  return (
    <details class={`finding ${finding.severity}`} open={isChosen} aria-current={isChosen && "true"}>
      <summary>
        <strong>
          {finding.repaired ? "repaired fault" : finding.severity} at {placeOf(finding)}
        </strong>{" "}
        {finding.summary}{" "}
        <a class="tag" href={link} title="A link to this finding">
          {finding.code}
        </a>
      </summary>
      <Rows
        rows={[
          ...finding.exhibits.map(({ label, text }): [string, Node] => [label, <pre>{text}</pre>]),
          ["next", finding.next.split(" Run: ")[0]],
          ["run", command && [code(command), <CopyButton text={() => command}>Copy</CopyButton>]],
          ["resembles", reports],
        ]}
      />
    </details>
  );
}
