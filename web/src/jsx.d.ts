declare namespace JSX {
  type Element = Node;
  type IntrinsicElements = Record<string, Record<string, unknown>>;
  interface ElementChildrenAttribute {
    children: unknown;
  }
}
