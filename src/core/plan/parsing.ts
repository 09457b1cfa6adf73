// Runs a tool's validator, such as a zod schema, before the call rules. Its defaults and transforms decide what the
// tool gets, so the rules must judge its output.
import attempt from "lodash/attempt";
import isDate from "lodash/isDate";
import isEqual from "lodash/isEqual";
import isPlainObject from "lodash/isPlainObject";
import { messageOf } from "../../util/errors";
import { formatPath, isArray, isObject, own, toArray, type JsonObject } from "../../util/json";
import { abbreviate } from "../../util/text";
import type { WordingKey } from "../policy/wording";
import type { StandardValidationResult } from "../step/validators";
import { parameterNames, propertiesOf } from "../tools/schema/parameters";
import { COMPOSITIONS } from "../tools/schema/refs";
import { InvalidArgumentsError } from "./arguments";
import { jsonView, OPAQUE } from "./json-view";

const MAX_PROBLEMS_LENGTH = 4_000;

/** A tool's validator. */
export interface ArgumentParser {
  /** The JSON Schema of the validator's input, with no edits by the policy. */
  readonly schema: JsonObject;
  /** To throw is to reject the arguments, as `issues` does. */
  parse(args: JsonObject): StandardValidationResult | Promise<StandardValidationResult>;
}

/** What the policy requires of a validator's output. */
export interface OutputConstraints {
  readonly bound: JsonObject;
  /** Bound values of parameters that the schema does not declare. Each applies only if the output has its key. */
  readonly boundIfSent: JsonObject;
  readonly omitted: readonly string[];
  readonly patched: readonly string[];
}

/** The validator's output, as the call rules and the schema check need it. */
export interface ParsedArguments {
  /** The output as JSON. */
  readonly view: JsonObject;
  /** The patched parameters that the validator filled in or changed. They must satisfy the patch too. */
  readonly toRecheck: JsonObject;
}

/** The call is refused for a reason that is no mistake in its arguments. */
export class ParsingRefusal extends Error {
  /** @param parameter The bound or omitted parameter that the validator would give another value. */
  constructor(
    readonly sentence: WordingKey,
    readonly parameter?: string,
  ) {
    super(sentence);
  }
}

function problemsIn(issues: NonNullable<StandardValidationResult["issues"]>): string {
  const problems = issues.map(({ path = [], message }) => {
    const where = formatPath(path.map((part) => (isObject(part) ? part.key : part) as string));
    return where ? `${where}: ${message}` : message;
  });
  return problems.join("; ");
}

/** @throws InvalidArgumentsError */
async function runParser(parser: ArgumentParser, args: JsonObject): Promise<unknown> {
  let problems: string;
  try {
    const { value, issues } = await parser.parse(args);
    if (!issues) return value;
    problems = problemsIn(issues);
  } catch (error) {
    if (error instanceof ParsingRefusal) throw error;
    const issues = isObject(error) && error.issues;
    problems = isArray(issues) ? problemsIn(issues as { message: string }[]) : messageOf(error);
  }
  throw new InvalidArgumentsError(abbreviate(problems, MAX_PROBLEMS_LENGTH));
}

/** The output as a JSON object. The output itself may be a class instance, or no object at all. */
function viewOf(output: unknown, schema: JsonObject): JsonObject {
  const view = jsonView(output);
  if (isPlainObject(output)) return view as JsonObject;
  const names = parameterNames(schema);
  const isInstance = isObject(output) && (isObject(view) || Object.is(view, OPAQUE));
  // A validator may unwrap a tool's only parameter.
  if (!isInstance && names.length <= 1) return { [names[0] ?? "input"]: view };
  const fields = isObject(view) ? view : {};
  const read = (name: string): unknown => (isInstance && name in output ? output[name] : OPAQUE);
  const parameters = Object.fromEntries(names.map((name) => [name, read(name)]));
  return { ...(jsonView(parameters) as JsonObject), ...fields };
}

const isScalar = (value: unknown): value is string | number | boolean => typeof value !== "object";

/** True if `parsed` is the JSON value `fixed`, perhaps in another type: 7n for "7", or a Date for its text. */
function denotes(parsed: unknown, fixed: unknown): boolean {
  if (isDate(parsed)) return isScalar(fixed) && parsed.getTime() === new Date(fixed as string).getTime();
  if (parsed instanceof URL) return attempt(() => new URL(fixed as string).href) === parsed.href;
  const view = jsonView(parsed);
  return isScalar(view) && isScalar(fixed) ? String(view) === String(fixed) : isEqual(view, fixed);
}

const kindOf = (value: unknown): string =>
  isArray(value) ? "list" : isObject(value) && !isPlainObject(value) ? "instance" : typeof value;

/**
 * Puts a bound value back where the validator changed it. Defaults inside a bound object stay.
 *
 * @throws ParsingRefusal if the tool expects another type, so that the bound value cannot take its place.
 */
function restored(parsed: unknown, fixed: unknown, parameter: string): unknown {
  if (denotes(parsed, fixed)) return parsed;
  if (parsed === undefined || parsed === null) return structuredClone(fixed);
  if (kindOf(parsed) !== kindOf(fixed)) throw new ParsingRefusal("refused", parameter);
  if (isArray(parsed) && isArray(fixed)) return fixed.map((item, at) => restored(parsed[at], item, parameter));
  if (!isObject(parsed) || !isObject(fixed)) return fixed;
  const entries = Object.entries(fixed).map(([key, item]) => [key, restored(own(parsed, key), item, parameter)]);
  return { ...parsed, ...Object.fromEntries(entries) };
}

/** @throws ParsingRefusal */
function withBoundValues(output: unknown, schema: JsonObject, { bound, boundIfSent }: OutputConstraints): unknown {
  const isPlain = isPlainObject(output);
  const fields = isPlain ? (output as JsonObject) : viewOf(output, schema);
  const present = Object.entries(boundIfSent).filter(([name]) => own(fields, name) !== undefined);
  const changed = [...Object.entries(bound), ...present].filter(([name, fixed]) => !denotes(own(fields, name), fixed));
  if (changed.length === 0) return output;
  if (!isPlain) throw new ParsingRefusal("refused", changed[0]![0]);
  const entries = changed.map(([name, fixed]) => [name, restored(own(fields, name), fixed, name)]);
  return { ...fields, ...Object.fromEntries(entries) };
}

/** A schema and the branches of its unions and intersections. */
const withBranches = (schema: unknown): JsonObject[] =>
  isObject(schema)
    ? [schema, ...COMPOSITIONS.flatMap((keyword) => toArray(schema[keyword])).flatMap(withBranches)]
    : [];

/**
 * True if the value of an omitted parameter is the tool's default, which applies here as it does on a server. To remove
 * the default would turn `dryRun: true` off. A generated default, such as an id, differs from the schema's sample.
 */
function isDefault(name: string, value: unknown, schema: JsonObject, sent: JsonObject): boolean {
  const forms = withBranches(schema).flatMap((branch) => withBranches(own(propertiesOf(branch), name)));
  const defaults = forms.flatMap((form) => ("default" in form ? [form.default] : []));
  if (defaults.length === 0) return value === null || value === false;
  const isValue = (each: unknown): boolean => isEqual(each, value);
  const mayBeGenerated = typeof value !== "boolean" && !forms.some((form) => form.enum);
  return defaults.some(isValue) || (mayBeGenerated && !Object.values(sent).some(isValue));
}

/** The validator's part in one call. The validator runs once, however often the call is judged. */
export class Parsing {
  /** What the tool must get, as of the latest `apply`. */
  output: unknown;
  /** True once `apply` has succeeded. */
  hasOutput = false;
  #first: { readonly json: string; readonly output: Promise<unknown> } | undefined;

  constructor(private readonly parser: ArgumentParser) {}

  /**
   * @param args Arguments that satisfy the tool's schema, with the bound values set.
   * @throws InvalidArgumentsError if the validator rejects the arguments.
   * @throws ParsingRefusal
   */
  async apply(args: JsonObject, constraints: OutputConstraints): Promise<ParsedArguments> {
    const { schema } = this.parser;
    const json = JSON.stringify(args);
    // The validator gets a copy, since it may change its input.
    this.#first ??= { json, output: runParser(this.parser, JSON.parse(json) as JsonObject) };
    if (json !== this.#first.json) throw new ParsingRefusal("changed");
    const output = withBoundValues(await this.#first.output, schema, constraints);
    const view = viewOf(output, schema);

    const { bound, omitted, patched } = constraints;
    const isFree = (name: string): boolean => Object.hasOwn(view, name) && !Object.hasOwn(bound, name);
    const undone = omitted.find((name) => isFree(name) && !isDefault(name, view[name], schema, args));
    if (undone !== undefined) throw new ParsingRefusal("refused", undone);

    // A patch describes the input. It says nothing about a value that passed it and then became another type.
    const fields = isPlainObject(output) ? (output as JsonObject) : view;
    const isComparable = (name: string): boolean =>
      Object.hasOwn(args, name) ? kindOf(args[name]) === kindOf(fields[name]) : view[name] !== null;
    const changed = patched.filter(
      (name) => isFree(name) && !omitted.includes(name) && isComparable(name) && !isEqual(view[name], args[name]),
    );
    this.output = output;
    this.hasOutput = true;
    return { view, toRecheck: Object.fromEntries(changed.map((name) => [name, view[name]])) };
  }
}
