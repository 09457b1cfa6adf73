// Validates a call's arguments against the tool's own schema with Ajv, and describes the problems for the model. The
// schema comes from a server and is not trusted, so validation that could be slow runs under a deadline.
import Ajv07, { type ErrorObject, type Options, type ValidateFunction } from "ajv";
import Ajv2019 from "ajv/dist/2019";
import Ajv2020 from "ajv/dist/2020";
import Ajv04 from "ajv-draft-04";
import attempt from "lodash/attempt";
import { formatPath, toArray, withoutKeys, type JsonObject } from "../../../util/json";
import { LIMITS, MIB } from "../../../util/limits";
import { abbreviate, printable, quote } from "../../../util/text";
import { pathOf } from "../../../util/validate";
import { dialectOf } from "./upgrade";

const MAX_PROBLEMS = 8;

/** Keywords that can make validation slow. Without them, the time is at most schema size times argument size. */
const SLOW_KEYWORDS = /"(pattern|patternProperties|uniqueItems|\$ref|\$dynamicRef|\$recursiveRef)":/;
/** Validation needs no deadline if it has no slow keyword, and schema bytes times argument bytes is at most this. */
const MAX_QUICK_COST = 1e7;

/** Servers write patterns such as `\-`, which are invalid with the `u` flag, so this falls back to no flags. */
function regExp(pattern: string, flags: string): RegExp {
  const unicode = attempt(() => new RegExp(pattern, flags));
  return unicode instanceof RegExp ? unicode : new RegExp(pattern);
}

// `format` is only an annotation, as in 2020-12. No value is coerced or defaulted, so a tool gets what the rules saw.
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

/**
 * The Ajv classes to try, in order. MCP says that a schema without `$schema` is 2020-12, but some need older drafts.
 */
function dialectsOf(schema: JsonObject): (new (options: Options) => Ajv07 | Ajv04)[] {
  const dialect = dialectOf(schema);
  if (dialect === undefined) return [Ajv2020, Ajv07, Ajv04];
  return [dialect === "2020-12" ? Ajv2020 : dialect === "2019-09" ? Ajv2019 : dialect === "draft-04" ? Ajv04 : Ajv07];
}

/**
 * Each schema gets its own Ajv instance, so that an `$id` from one server cannot resolve to another server's schema.
 */
function compile(schema: JsonObject): ValidateFunction | undefined {
  for (const Dialect of dialectsOf(schema)) {
    const validate = attempt(() =>
      new Dialect(OPTIONS).removeKeyword("id").compile(withoutKeys(schema, ["$schema", "$async"])),
    );
    if (typeof validate === "function") return validate;
  }
  return undefined;
}

/** Returns the name by which the caller knows a parameter, which may have been renamed for the model. */
type ParameterDisplayName = (parameter: string) => string;

/** Describes one validation error. It never quotes an argument's value, which may be a secret. */
function sentenceFor(
  { instancePath, keyword, params, message }: ErrorObject,
  root: unknown,
  displayName: ParameterDisplayName,
): string {
  const { missingProperty, additionalProperty, unevaluatedProperty, allowedValues, allowedValue, type } =
    params as JsonObject;
  const at = (...keys: unknown[]): string => {
    const [first, ...rest] = [...pathOf(instancePath, root), ...(keys as string[])];
    return first === undefined ? "The object" : abbreviate(formatPath([displayName(first as string), ...rest]), 200);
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

/** Runs a job for at most `ms` milliseconds. Returns undefined if the job had to be stopped. */
type WithDeadline = <T>(ms: number, job: () => T) => T | undefined;

/** The compiled validator for one tool's schema. */
export class SchemaCheck {
  readonly bytes: number;
  /** Undefined if the schema does not compile. */
  readonly #validate: ValidateFunction | undefined;
  readonly #hasSlowKeyword: boolean;

  /** @param json The same schema as JSON text. */
  constructor(
    schema: JsonObject,
    json: string,
    private readonly withDeadline: WithDeadline,
  ) {
    this.bytes = json.length;
    this.#validate = compile(schema);
    this.#hasSlowKeyword = SLOW_KEYWORDS.test(json);
  }

  get compiles(): boolean {
    return this.#validate !== undefined;
  }

  /**
   * Lists what is wrong with the arguments, one sentence for each problem.
   *
   * @param bytes The approximate size of the arguments.
   * @returns Undefined if validation could not finish.
   */
  problems(args: JsonObject, bytes: number, displayName: ParameterDisplayName): string[] | undefined {
    const validate = this.#validate;
    if (!validate) return [];
    const check = (): string[] => {
      const errors = validate(args) ? [] : validate.errors!.slice(0, 10 * MAX_PROBLEMS);
      return [...new Set(errors.map((error) => printable(sentenceFor(error, args, displayName))))].slice(
        0,
        MAX_PROBLEMS,
      );
    };
    const ms = Math.ceil(LIMITS.checkMs * (1 + (bytes + this.bytes) / MIB));
    try {
      return this.#hasSlowKeyword || bytes * this.bytes > MAX_QUICK_COST ? this.withDeadline(ms, check) : check();
    } catch {
      // Circular references overflow the stack.
      return undefined;
    } finally {
      validate.errors = null;
    }
  }
}
