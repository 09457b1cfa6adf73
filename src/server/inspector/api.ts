// The parts of the server's answers that the page reads.

export interface Entry {
  id: string;
  key: string;
  rawName: string;
  wireName: string;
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
  toggles: string[];
}

export interface Match extends Entry {
  steps: TraceStep[];
  outcome: string | null;
}

export interface Policy {
  revision: string;
  layers: { name: string }[];
  lastError: { message: string } | null;
  catalogs: Record<string, unknown>;
}

export class ApiError extends Error {
  constructor(
    readonly status: number,
    detail: string,
  ) {
    super(detail);
  }
}

/** The token stays in its field, and is never stored. */
export async function api<T>(path: string, token: string, body?: unknown): Promise<T> {
  const response = await fetch(path, {
    method: body === undefined ? "GET" : "POST",
    headers: { "content-type": "application/json", ...(token !== "" && { authorization: `Bearer ${token}` }) },
    body: JSON.stringify(body),
  });
  const answer = (await response.json()) as T & { detail?: string };
  if (!response.ok) throw new ApiError(response.status, answer.detail ?? response.statusText);
  return answer;
}
