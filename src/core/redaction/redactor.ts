// Masks parts of texts and of JSON values.
import mapValues from "lodash/mapValues";
import { RE2JS } from "re2js";
import { isArray, isObject } from "../../util/json";
import type { RedactionKind } from "../policy/terms";

/** The parameters of one `redact` event. */
export interface Redaction {
  readonly kinds?: readonly RedactionKind[];
  readonly pattern?: string;
  readonly fields?: readonly string[];
}

const MASK = "[redacted]";

export class Redactor {
  /** @throws if a pattern is not valid. */
  constructor(private readonly redactions: readonly Redaction[]) {}

  /** A text that is JSON stays JSON. */
  text(text: string): string {
    const patterns = this.redactions.flatMap(({ pattern }) => pattern ?? []);
    return patterns.reduce((masked, pattern) => RE2JS.compile(pattern).matcher(masked).replaceAll(MASK), text);
  }

  /** Returns the same object if nothing in it is masked. */
  json<T>(value: T): T {
    if (typeof value === "string") return this.text(value) as T;
    if (isArray(value)) return value.map((item) => this.json(item)) as T;
    if (!isObject(value)) return value;
    const fields = this.redactions.flatMap((each) => each.fields ?? []);
    return mapValues(value, (item, key) => (fields.includes(key) ? MASK : this.json(item))) as T;
  }
}
