// Builds elements from JSX. Every string becomes a text node, so nothing that was traced can become markup.

export type Child = Node | string | number | false | null | undefined | Child[];
type Props = { children?: Child };

const svgTags = new Set(["svg", "g", "line", "rect", "circle", "text", "title"]);

/** Control characters and direction marks become escapes, as in the terminal. */
export function visible(text: string): string {
  return text.replace(
    /(?![\n\t])[\p{Cc}\u200e\u200f\u202a-\u202e\u2066-\u2069]/gu,
    (mark) => "\\u" + mark.charCodeAt(0).toString(16).padStart(4, "0"),
  );
}

function nodesOf(child: Child): (Node | string)[] {
  if (Array.isArray(child)) return child.flatMap(nodesOf);
  if (child instanceof Node) return [child];
  if (child === false || child === null || child === undefined) return [];
  // Without a font for Chinese, DSML's wide bar would be an empty box. The style draws it.
  return visible(String(child))
    .split(/(｜)/)
    .map((part) =>
      part === "｜" ? Object.assign(document.createElement("span"), { className: "bar", textContent: part }) : part,
    );
}

export function fill(parent: ParentNode, child: Child): void {
  const fragment = document.createDocumentFragment();
  for (const node of nodesOf(child)) fragment.append(node);
  parent.replaceChildren(fragment);
}

export function Fragment({ children }: Props): Node {
  const fragment = document.createDocumentFragment();
  fill(fragment, children);
  return fragment;
}

export function h(
  tag: string | ((props: Props) => Node),
  props: Record<string, unknown> | null,
  ...children: Child[]
): Node {
  if (typeof tag !== "string") return tag({ ...props, children });
  const element = svgTags.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(props ?? {})) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value as EventListener);
    else if (value === true) element.setAttribute(name, "");
    else if (typeof value === "string" || typeof value === "number") element.setAttribute(name, String(value));
  }
  fill(element, children);
  return element;
}

/** A part of the page that is drawn again only when its data has changed, and then keeps the keyboard's place. */
export class Region {
  private drawn = "";

  constructor(readonly element: HTMLElement = document.createElement("div")) {}

  show(data: unknown, draw: () => Child): boolean {
    const key = JSON.stringify(data);
    if (key === this.drawn) return false;
    this.drawn = key;
    const focused = this.element.contains(document.activeElement) && document.activeElement?.getAttribute("href");
    fill(this.element, draw());
    if (focused) this.element.querySelector<HTMLElement>(`a[href="${CSS.escape(focused)}"]`)?.focus();
    return true;
  }
}
