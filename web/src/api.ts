// Asks the server, or in report.html the answers that the file holds.

const embedded = document.getElementById("routes")?.textContent;
const routes = embedded ? (JSON.parse(embedded) as Record<string, unknown>) : undefined;

export const isReport = routes !== undefined;

/** Moves the token out of the address, so that a copied link does not carry it. Says whether there was one. */
export function takeToken(): boolean {
  const token = /^#token=(.+)/.exec(location.hash)?.[1];
  if (token === undefined || isReport) return false;
  localStorage.setItem("token", token);
  history.replaceState(null, "", "#");
  return true;
}

async function ask(route: string): Promise<Response> {
  const headers = { authorization: `Bearer ${localStorage.getItem("token") ?? ""}` };
  const response = await fetch(`api/${route}`, { headers }).catch(() => {
    throw new Error("tooltrace does not answer. It may have been stopped");
  });
  if (!response.ok) throw new Error(((await response.json()) as { error: { message: string } }).error.message);
  return response;
}

function lookUp(route: string): unknown {
  if (routes?.[route] === undefined) throw new Error("this is not in the report. trace.jsonl has the whole trace");
  return routes[route];
}

export async function get<Answer>(route: string): Promise<Answer> {
  return (isReport ? lookUp(route) : await (await ask(route)).json()) as Answer;
}

export async function getBytes(route: string): Promise<Blob> {
  return isReport ? new Blob([lookUp(route) as string]) : (await ask(route)).blob();
}
