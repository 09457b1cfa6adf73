// A record is a typed value in the store. It is saved as JSON text with a format version, and validated when read.
import attempt from "lodash/attempt";
import type { Problem } from "../../util/diagnostics";
import { describeProblem, StoreError } from "../../util/errors";
import { digest } from "../../util/hash";
import { isObject, type JsonObject } from "../../util/json";
import { closed, validator } from "../../util/validate";

const FORMAT_VERSION = 1;

/** The longest time that a record can be kept: a hundred years. */
export const MAX_TTL_MS = 36_500 * 86_400_000;

/** A kind of record, such as a conversation. All of its keys start with the same prefix. */
export class RecordType<T> {
  readonly prefix: string;
  readonly #validate: (value: unknown) => Problem[];

  /** @param properties The schema of each key of `T`. All keys are required, except those in `optional`. */
  constructor(name: string, properties: Record<keyof T, JsonObject>, optional: readonly (keyof T)[] = []) {
    const required = Object.keys(properties).filter((key) => !optional.includes(key as keyof T));
    const envelope = { formatVersion: { enum: [FORMAT_VERSION] }, data: closed(properties, required) };
    this.prefix = `${name}:`;
    this.#validate = validator(closed(envelope, Object.keys(envelope)));
  }

  /**
   * The record with these ids. Ids may be any text, so the key holds only their hash.
   *
   * @param subject Names the record in an error message.
   */
  ref(subject: string, ...ids: readonly string[]): RecordRef<T> {
    return new RecordRef(this, this.prefix + digest(JSON.stringify(ids), 64), subject);
  }

  /** @throws StoreError if the text is not a record of this type. */
  decode(text: string, subject: string): T {
    const json = attempt(() => JSON.parse(text) as unknown);
    const version = isObject(json) && json.formatVersion;
    if (typeof version === "number" && version > FORMAT_VERSION) {
      throw new StoreError(
        "store_damaged",
        `The record of ${subject} has format version ${version}, and this release reads ${FORMAT_VERSION}. Upgrade specplan.`,
      );
    }
    const [problem] = json instanceof Error ? ["It is not JSON."] : this.#validate(json).map(describeProblem);
    if (problem) throw new StoreError("store_damaged", `The record of ${subject} is damaged. ${problem}`);
    return (json as { data: T }).data;
  }
}

/** One record's place in the store. Values are shared between readers, and must not be changed. */
export class RecordRef<T> {
  /** A conversation nearly always finds the text that it last wrote, and need not parse it again. */
  #last: { readonly text: string; readonly value: T } | undefined;

  constructor(
    private readonly type: RecordType<T>,
    readonly key: string,
    private readonly subject: string,
  ) {}

  /** The text that this object last decoded or encoded. The store may hold another by now. */
  get lastText(): string | undefined {
    return this.#last?.text;
  }

  /** The value of `lastText`. */
  get lastValue(): T | undefined {
    return this.#last?.value;
  }

  decode(text: string): T {
    if (this.#last?.text !== text) this.#last = { text, value: this.type.decode(text, this.subject) };
    return this.#last.value;
  }

  encode(value: T): string {
    this.#last = { text: `{"formatVersion":${FORMAT_VERSION},"data":${JSON.stringify(value)}}`, value };
    return this.#last.text;
  }
}
