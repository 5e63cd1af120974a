// The shortcuts. Everything can also be reached with Tab and Enter.

/** Moves to the next or the previous row. Among turns, that also shows the turn. */
function step(by: number): void {
  const links = [...document.querySelectorAll<HTMLAnchorElement>("a.step")];
  const focused = links.findIndex((link) => link === document.activeElement);
  const current = focused >= 0 ? focused : links.findIndex((link) => link.closest("[aria-current]"));
  const next = links[current + by];
  next?.focus();
  if (next?.closest(".grid")) location.replace(next.hash);
}

const actions: Record<string, () => void> = {
  j: () => step(1),
  k: () => step(-1),
  f: () => document.getElementById("first-loss")?.click(),
  "/": () => document.querySelector<HTMLElement>("input[type=search]")?.focus(),
};

export function onKey(event: KeyboardEvent): void {
  const action = actions[event.key];
  const isTyping = event.target instanceof Element && event.target.matches("input[type=search], select");
  if (!action || isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
}
