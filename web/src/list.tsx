import { get } from "./api";
import { Fragment, h, Region } from "./dom";
import { boundaries, type Listing, type Synopsis, type View } from "./types";
import { Badge, moment } from "./widgets";

const pageRows = 50;

function Row({ row }: { row: Synopsis }): Node {
  return (
    <tr>
      <td>
        <a class="step" href={`#c/${row.id}`}>
          #{row.id}
        </a>
      </td>
      <td>
        <Badge health={row.verdict}>{row.boundary ? `${row.verdict} at ${row.boundary}` : row.verdict}</Badge>
      </td>
      <td class="wide">
        <div class="one-line">{row.opening}</div>
        <div class="one-line faint">{row.cause}</div>
      </td>
      <td class="faint">{row.model}</td>
      <td class="number">{row.exchanges}</td>
      <td class="number">{row.calls}</td>
      <td class="faint">{moment(row.last)}</td>
    </tr>
  );
}

function Choice({ name, any, options }: { name: string; any: string; options: readonly string[] }): Node {
  return (
    <select name={name} aria-label={name}>
      <option value="">{any}</option>
      {options.map((option) => (
        <option>{option}</option>
      ))}
    </select>
  );
}

export function listView(): View {
  const table = new Region();
  let wanted = pageRows;
  let latestSearch = 0;
  let isSearching = false;
  const filters = (
    <form
      class="filters"
      role="search"
      onsubmit={(event: Event) => event.preventDefault()}
      oninput={() => void search()}
    >
      <input
        type="search"
        name="search"
        aria-label="search"
        placeholder="Search openings, models, tools and findings ( / )"
      />
      <Choice name="verdict" any="Any verdict" options={["broken", "inconclusive", "healthy"]} />
      <Choice name="boundary" any="Any boundary" options={boundaries} />
    </form>
  ) as HTMLFormElement;

  function draw(rows: Synopsis[], hasMore: boolean, isFiltered: boolean): Node {
    if (rows.length === 0) {
      const nothing = isFiltered
        ? "No conversation matches."
        : "Nothing has been recorded yet. Conversations appear here as they happen.";
      return <p class="empty">{hasMore ? "Searching…" : nothing}</p>;
    }
    const older = (): void => {
      wanted += pageRows;
      void search();
    };
    return (
      <>
        <table class="list">
          <thead>
            <tr>
              {["ID", "Verdict", "Opening and cause", "Model", "Turns", "Calls", "Last request"].map((head) => (
                <th>{head}</th>
              ))}
            </tr>
          </thead>
          <tbody>
            {rows.map((row) => (
              <Row row={row} />
            ))}
          </tbody>
        </table>
        {hasMore && (
          <button type="button" onclick={older}>
            Show older
          </button>
        )}
      </>
    );
  }

  /** The server answers within a moment with what it has found so far, so a long search takes several requests. */
  async function search(isQuiet = false): Promise<void> {
    const own = ++latestSearch;
    const query = new URLSearchParams([...new FormData(filters)] as string[][]);
    const isFiltered = [...query.values()].some((value) => value !== "");
    const rows: Synopsis[] = [];
    isSearching = true;
    try {
      for (let isDone = false; !isDone;) {
        const { conversations, before } = await get<Listing>(`conversations?${query.toString()}`);
        if (own !== latestSearch || !filters.isConnected) return;
        rows.push(...conversations);
        query.set("before", String(before));
        const hasMore = before !== undefined;
        isDone = !hasMore || rows.length >= wanted;
        if (isDone || !isQuiet) table.show([rows, hasMore, isFiltered], () => draw(rows, hasMore, isFiltered));
      }
    } finally {
      if (own === latestSearch) isSearching = false;
    }
  }

  let hasBegun = false;
  return {
    root: (
      <>
        <h1>Conversations</h1>
        {filters}
        {table.element}
      </>
    ),
    async refresh() {
      if (!isSearching) await search(hasBegun);
      hasBegun = true;
    },
  };
}
