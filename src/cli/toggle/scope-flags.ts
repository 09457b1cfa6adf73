// Parses the flags that limit a toggle to some steps or to some time: --where, --percent, --by, --for and --until.
import attempt from "lodash/attempt";
import { hasExpired, isScalar, type Scalar, type ToggleScope } from "../../core/policy/toggles/scopes";
import { getOrInsert } from "../../util/caches";
import { DURATION_EXAMPLES, parseDuration } from "../../util/duration";
import { compact } from "../../util/json";
import { sortedObject } from "../../util/sorted-keys";
import { quote } from "../../util/text";
import { usageError } from "../output";

export interface ScopeOptions {
  readonly name?: string;
  readonly where?: string[];
  readonly percent?: number;
  readonly by?: string;
  readonly for?: string;
  readonly until?: string;
  readonly reason?: string;
}

export const SCOPE_FLAGS = ["name", "where", "percent", "by", "for", "until"] as const;

function expiryAfter(duration: string): string {
  const ms = parseDuration(duration) ?? NaN;
  const end = new Date(Math.ceil((Date.now() + ms) / 1_000) * 1_000);
  if (!(end.getUTCFullYear() < 10_000))
    throw usageError(`--for takes a time such as ${DURATION_EXAMPLES}, not ${quote(duration)}.`);
  return end.toISOString().replace(".000Z", "Z");
}

/** The command line cannot tell the number 42 from the string "42", so `--where x=42` matches both. */
function possibleValues(text: string): Scalar[] {
  const parsed: unknown = attempt(() => JSON.parse(text) as unknown);
  return isScalar(parsed) && String(parsed) === text ? [text, parsed] : [text];
}

function whereOf(pairs: readonly string[]): ToggleScope["where"] {
  const where = new Map<string, Set<Scalar>>();
  for (const pair of pairs) {
    const [, path, list] = /^([^=]+)=(.*)$/s.exec(pair) ?? [];
    const texts = list?.split(",").map((text) => text.trim());
    if (!texts || texts.includes(""))
      throw usageError(`--where takes PATH=VALUE, as in attributes.tenant=acme,globex, not ${quote(pair)}.`);
    for (const value of texts.flatMap(possibleValues)) getOrInsert(where, path!, () => new Set()).add(value);
  }
  return sortedObject([...where].map(([path, values]) => [path, [...values]])) as ToggleScope["where"];
}

/** The parts of a scope that the flags set. */
export function scopeOf({ where, percent, by, for: duration, until }: ScopeOptions): Partial<ToggleScope> {
  if (hasExpired({ name: "", until }, Date.now())) throw usageError(`--until ${quote(until)} has passed.`);
  return compact({
    where: where && whereOf(where),
    percent,
    by,
    until: duration === undefined ? until : expiryAfter(duration),
  });
}
