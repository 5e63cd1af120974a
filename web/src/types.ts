// What the routes answer.

export const boundaries = ["request", "runtime", "model", "parser", "harness", "history"] as const;
export type Health = "healthy" | "broken" | "inconclusive";
export type Mark = "not observed" | "passed" | "suspect" | "failed";

export interface About {
  live: boolean;
  start: string;
  notice?: string;
}

export interface Synopsis {
  id: number;
  last: string;
  exchanges: number;
  calls: number;
  model: string;
  verdict: Health;
  boundary: string | null;
  opening: string;
  cause?: string;
}

export interface Listing {
  conversations: Synopsis[];
  before?: number;
}

export interface Finding {
  code: string;
  severity: "error" | "warning";
  boundary: string | null;
  candidates: string[];
  exchange: number;
  turn: number;
  summary: string;
  exhibits: { label: string; text: string }[];
  next: string;
  repaired: boolean;
  command?: string;
  known?: { title: string; url: string; state: string; fits_version: boolean }[];
}

export interface TurnRow {
  number: number;
  conversation: number;
  status?: number;
  calls: string[];
  says: string;
  repaired: boolean;
  marks: Mark[];
}

export interface Overview {
  title: string;
  opening: string;
  headline: string;
  decisive?: number;
  diagnosis: { verdict: Health; findings: Finding[]; caveat?: string; loop_tested: boolean };
  environment: Record<string, unknown>;
  turns: TurnRow[];
}

export interface Field {
  field: string;
  same: boolean;
  before?: string;
  after?: string;
}

export interface Call {
  id: string;
  name: string;
  arguments: string;
}

export interface Tick {
  us: number;
  bytes: number;
  part: "reasoning" | "content" | "call" | "other";
}

export interface Turn {
  number: number;
  exchange: {
    url: string;
    status?: number;
    ended?: string;
    error?: string;
    duration_us?: number;
    raw_unavailable?: string;
  };
  protocol: string;
  model: string;
  streamed: boolean;
  messages: number;
  tools: number;
  news: { role: string; text: string }[];
  written: {
    source: "none" | "raw" | "content" | "reasoning";
    pieces: { kind: "text" | "tag" | "departure" | "damage"; text: string; note?: string }[];
  };
  answer: {
    reasoning?: string;
    reasoning_field: string;
    content?: string;
    calls: Call[];
    finish_reason?: string;
    error?: string;
  };
  calls: (Call & { ran: boolean; result?: string; events: { event: string; detail?: string; arguments?: string }[] })[];
  sequel?: { number: number; accepted: boolean; has_turn: boolean; fields: Field[] };
  repairs: { kind: string; count: number }[];
  changes: { title: string; fields: Field[] }[];
  timeline: Tick[];
  parts: { name: string; bytes: number }[];
}

export interface Rate {
  count: number;
  total: number;
  rate: number;
  low: number;
  high: number;
}

export interface Checklist {
  result: string;
  columns: string[];
  checklist: { row: string; title: string; checks: { status: string; detail: string }[] }[];
}

export interface Matrix {
  implicated: string[];
  cells: { name: string; lost: Rate; by_boundary: Record<string, Rate> }[];
  effects: { cell: string; significant: boolean }[];
  conclusions: string[];
}

export interface Run extends Partial<Checklist>, Partial<Matrix> {
  type?: string;
  time?: string;
  frozen?: {
    cause: string;
    difference: string;
    targets: { server: string; base_url: string; error?: string; failing: string; passing: string }[];
  };
  checked?: Checklist;
}

export interface Bundle {
  headline: string;
  mismatch?: string;
  files: { name: string; text: string }[];
}

/** One screen. `refresh` is called when the address changes within it, and every second while the store is live. */
export interface View {
  root: Node;
  refresh(steps: string[]): Promise<void>;
}
