// The parts of the server's answers that the page reads.

export interface Entry {
  id: string;
  key: string;
  rawName: string;
  wireName: string;
  wireNamespace: string | null;
  server: string;
  source: string;
  description: string;
  registered: boolean;
  denied: boolean;
  exposure: string | null;
  listed: boolean;
  searchable: boolean;
  nestedAs: string | null;
  reason: { rule: string; text: string };
}

export interface Size {
  tools: number;
  bytes: number;
  tokens: number;
}

export interface Plan {
  entries: Entry[];
  /** Tools that a pack defines, and that no rule offered. */
  absent: Entry[];
  scoped: string[];
  warnings: { message: string }[];
  denyMatches: { glob: string; tools: string[] }[];
  cost: {
    listed: Size;
    offered: Size;
    entryBytes: number[];
    bySource: { source: string; server: string; listed: Size; offered: Size }[];
  };
}

export interface Change {
  tool: string | null;
  direction: string;
  gained: string[];
  lost: string[];
  note: string;
  rule: string;
}

export interface TraceStep {
  phase: string;
  rule: string;
  description: string;
  file: string;
  line: number;
  event: { type: string };
  outcome: string;
  facts: Record<string, unknown>;
  unknown?: string[];
  settings: Record<string, string>;
  toggles: string[];
  causes: TraceStep[];
}

export interface Match extends Entry {
  offered: boolean;
  steps: TraceStep[];
  callRules: { rule: string; decision: string; description: string }[];
  outcome: string | null;
}

export interface TriedCall {
  verdict: { decision: string; code?: string; message?: string; reason?: Entry["reason"]; arguments?: unknown };
  steps: TraceStep[];
}

export interface Details {
  matches: Match[];
  /** The toggles without which the tool would end elsewhere. */
  switches: { toggle: string; without: string }[];
  parameters?: unknown;
  call?: TriedCall;
  /** Each rule as it is written, by name. */
  sources: Record<string, unknown>;
}

export interface Switches {
  features?: Record<string, unknown>;
  values?: Record<string, unknown>;
  rules?: Record<string, unknown>;
  deny?: string[];
  ask?: string[];
}

export interface Scoped extends Switches {
  name: string;
  where?: Record<string, unknown[]>;
  percent?: number;
  by?: string;
  until?: string;
  reason?: string;
}

/** It has a `plan` or a `problem`. */
export interface Inspection {
  revision: string;
  catalogsRevision: string;
  /** Unset if the trial's text is no JSON. */
  trial?: { text: string; value: Switches | null };
  problem?: string;
  plan?: Plan;
  changes?: Change[];
  details?: Details;
}

export interface Policy {
  revision: string;
  catalogsRevision: string;
  layers: { name: string }[];
  toggles: Switches & { scoped?: Scoped[] };
  runOut: string[];
  hasShadow: boolean;
  lastError: { message: string } | null;
  warnings: { file: string; message: string }[];
  catalogs: Record<string, unknown>;
  catalogsError: string | null;
}

interface ShadowChange {
  tool: string;
  change: string;
  rule: string;
  count: number;
}

export interface ShadowReport {
  shadowRevision: string | null;
  plans: number;
  differing: number;
  errors: number;
  skipped: number;
  changes: ShadowChange[];
  otherChanges: ShadowChange[];
  failures: { code: string; rule: string | null; count: number }[];
  lastError: { message: string } | null;
}
