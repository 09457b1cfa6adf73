import Ajv07, { type ErrorObject, type Options, type ValidateFunction } from "ajv";
import Ajv04 from "ajv-draft-04";
import Ajv2019 from "ajv/dist/2019";
import Ajv2020 from "ajv/dist/2020";
import attempt from "lodash/attempt";
import { formatPath, toArray, withoutKeys, type JsonObject } from "../../util/json";
import { LIMITS, MIB } from "../../util/limits";
import { abbreviate, printable, quote } from "../../util/text";
import { pathOf } from "../../util/validate";
import { dialectOf } from "./upgrade-schema";

const MOST_PROBLEMS = 8;

/** Without these, a check takes at most the product of the two sizes. */
const MAY_TAKE_LONG = /"(pattern|patternProperties|uniqueItems|\$ref|\$dynamicRef|\$recursiveRef)":/;
const QUICK_PRODUCT = 1e7;

/** Servers write patterns such as `\-`, which only the older syntax takes. */
function regExp(pattern: string, flags: string): RegExp {
  const unicode = attempt(() => new RegExp(pattern, flags));
  return unicode instanceof RegExp ? unicode : new RegExp(pattern);
}

// A `format` is an annotation, as in 2020-12. Nothing is coerced or filled in, so a tool gets what the rules saw.
const OPTIONS: Options = {
  allErrors: true,
  strict: false,
  meta: false,
  validateSchema: false,
  validateFormats: false,
  ownProperties: true,
  inlineRefs: false,
  logger: false,
  code: { optimize: false, regExp: Object.assign(regExp, { code: "regExp" }) },
};

/** A schema that names none is 2020-12 by MCP's rule, unless only an older one can read it. */
function dialectsOf(schema: JsonObject): (new (options: Options) => Ajv07 | Ajv04)[] {
  const dialect = dialectOf(schema);
  if (dialect === undefined) return [Ajv2020, Ajv07, Ajv04];
  return [dialect === "2020-12" ? Ajv2020 : dialect === "2019-09" ? Ajv2019 : dialect === "draft-04" ? Ajv04 : Ajv07];
}

/** Each schema has an instance of its own, so that one server's `$id` cannot stand in for another's. */
function compile(schema: JsonObject): ValidateFunction | undefined {
  for (const Dialect of dialectsOf(schema)) {
    const validate = attempt(() =>
      new Dialect(OPTIONS).removeKeyword("id").compile(withoutKeys(schema, ["$schema", "$async"])),
    );
    if (typeof validate === "function") return validate;
  }
  return undefined;
}

/** Gives the name by which the caller knows a parameter. */
type Shown = (parameter: string) => string;

/** It quotes no value, since that may be a secret. */
function sentenceFor({ instancePath, keyword, params, message }: ErrorObject, root: unknown, shown: Shown): string {
  const { missingProperty, additionalProperty, unevaluatedProperty, allowedValues, allowedValue, type } =
    params as JsonObject;
  const at = (...keys: unknown[]): string => {
    const [first, ...rest] = [...pathOf(instancePath, root), ...(keys as string[])];
    return first === undefined ? "The object" : abbreviate(formatPath([shown(first as string), ...rest]), 200);
  };
  switch (keyword) {
    case "required":
      return `${at(missingProperty)} is missing.`;
    case "additionalProperties":
    case "unevaluatedProperties":
      return `${at(additionalProperty ?? unevaluatedProperty)} is not allowed.`;
    case "enum":
      return `${at()} must be one of ${abbreviate((allowedValues as unknown[]).map(quote).join(", "), 1000)}.`;
    case "const":
      return `${at()} must be ${quote(allowedValue)}.`;
    case "type":
      return `${at()} must be of the type ${toArray(type as string).join(" or ")}.`;
    default:
      return `${at()} ${abbreviate(message!.replace("NOT", "not"), 1000)}.`;
  }
}

/** Runs a job for at most `ms` milliseconds, and gives undefined if it had to stop the job. */
type WithDeadline = <T>(ms: number, job: () => T) => T | undefined;

/** Checks a call's arguments against a tool's own schema. */
export class SchemaCheck {
  readonly bytes: number;
  /** Undefined if the schema does not compile. */
  readonly #validate: ValidateFunction | undefined;
  readonly #mayTakeLong: boolean;

  /** @param json The schema as text. */
  constructor(
    schema: JsonObject,
    json: string,
    private readonly withDeadline: WithDeadline,
  ) {
    this.bytes = json.length;
    this.#validate = compile(schema);
    this.#mayTakeLong = MAY_TAKE_LONG.test(json);
  }

  get compiles(): boolean {
    return this.#validate !== undefined;
  }

  /**
   * What to mend, as sentences.
   *
   * @param bytes About the size of the arguments.
   * @returns Undefined if the check cannot be finished.
   */
  problems(args: JsonObject, bytes: number, shown: Shown): string[] | undefined {
    const validate = this.#validate;
    if (!validate) return [];
    const check = (): string[] => {
      const errors = validate(args) ? [] : validate.errors!.slice(0, 10 * MOST_PROBLEMS);
      return [...new Set(errors.map((error) => printable(sentenceFor(error, args, shown))))].slice(0, MOST_PROBLEMS);
    };
    const ms = Math.ceil(LIMITS.checkMs * (1 + (bytes + this.bytes) / MIB));
    try {
      return this.#mayTakeLong || bytes * this.bytes > QUICK_PRODUCT ? this.withDeadline(ms, check) : check();
    } catch {
      // References that lead in a circle overflow the stack.
      return undefined;
    } finally {
      validate.errors = null;
    }
  }
}
