// Compiles a normalised schema with Ajv. A few of Ajv's keywords are replaced, where its own are inexact or slow.
import Ajv2020, { _, type CodeKeywordDefinition, type KeywordCxt, type ValidateFunction } from "ajv/dist/2020";
import memoize from "lodash/memoize";
import once from "lodash/once";
import { withMarks } from "../../../../util/exact-numbers";
import { isArray, isObject } from "../../../../util/json";
import { canonicalJson } from "../../../../util/sorted-keys";
import type { NormalisedSchema } from "./normalise";
import { compilePattern } from "./pattern";
import { STEPS, type Validation } from "./validation";

/** The steps that are counted for a division of decimals. */
const DECIMAL_STEPS = 20;

/** To stop at the first error, Ajv nests each test inside the test before. Too many would overflow the stack. */
const MAX_NESTED_TESTS = 256;

/** Makes a keyword's test from the keyword's value. */
type KeywordTest = (given: never) => (value: never, validation: Validation) => boolean;

/** A number as JSON writes it, split into digits and a power of ten: 19.99 gives 1999 and -2. */
function decimalOf(number: number): [digits: bigint, exponent: number] {
  const [mantissa = "", exponent = "0"] = String(number).split("e");
  const [whole = "", fraction = ""] = mantissa.split(".");
  return [BigInt(whole + fraction), Number(exponent) - fraction.length];
}

/** Divides in decimal, because in binary floating point 19.99 is not a multiple of 0.01. */
const multipleOf: KeywordTest = (divisor: number) => (value: unknown, validation) => {
  if (typeof value !== "number") return true;
  const [[digits, exponent], [unit, unitExponent]] = [decimalOf(value), decimalOf(divisor)];
  const shift = Math.abs(exponent - unitExponent);
  validation.spend(DECIMAL_STEPS + shift);
  const scale = 10n ** BigInt(shift);
  return (exponent > unitExponent ? (digits * scale) % unit : digits % (unit * scale)) === 0n;
};

/** A string that is the same for two values exactly if they are equal as JSON. */
function identityOf(value: unknown, validation?: Validation): string {
  const text = canonicalJson(value);
  validation?.spend(1 + text.length * (typeof value === "object" ? 1 / 2 : STEPS.character));
  return text;
}

/** Ajv compares each pair of items, and each item of an enum. These tests look values up in a set. */
const uniqueItems: KeywordTest = (isOn: boolean) => (value: unknown, validation) =>
  !isOn ||
  !isArray(value) ||
  new Set(withMarks(value).map((item) => identityOf(item, validation))).size === value.length;

const oneOfValues: KeywordTest = (choices: unknown[]) => {
  const scalars = new Set(choices);
  const others = new Set(choices.filter((each) => isObject(each) || isArray(each)).map((each) => identityOf(each)));
  return (value: unknown, validation) =>
    scalars.has(value) || (typeof value === "object" && others.size > 0 && others.has(identityOf(value, validation)));
};

const KEYWORD_TESTS: Readonly<Record<string, KeywordTest>> = {
  multipleOf,
  uniqueItems,
  enum: oneOfValues,
  const: (choice: unknown) => oneOfValues([choice] as never),
  unreadable: () => (_value, validation) => validation.guess(),
};

export interface CompileOptions {
  /** `verdict` only says whether the value is valid. The other two keep the first error, or all errors. */
  readonly goal: "verdict" | "firstError" | "allErrors";
  /** Gives the validation that is under way. */
  readonly current: () => Validation;
}

/** Each schema gets its own Ajv instance, so that nothing of one server's schema can affect another's. */
export function compile(
  { root, targets, hasUnevaluated, width }: NormalisedSchema,
  options: CompileOptions,
): ValidateFunction {
  const { goal, current } = options;
  const regExp = (source: string): { test(text: string): boolean; toString(): string } => {
    const pattern = once(() => compilePattern(source));
    return { test: (text) => current().matches(pattern(), text), toString: () => `/${source}/` };
  };
  // No value is coerced or defaulted, so a tool gets what the rules saw.
  const ajv = new Ajv2020({
    allErrors: goal === "allErrors" || width > MAX_NESTED_TESTS,
    verbose: goal !== "verdict",
    strict: false,
    meta: false,
    validateSchema: false,
    ownProperties: true,
    inlineRefs: false,
    logger: false,
    code: { optimize: false, regExp: Object.assign(regExp, { code: "regExp" }) },
  });
  // Ajv2020 always tracks which properties were evaluated. That is slow, and its code for it throws on some schemas.
  ajv.opts.unevaluated = hasUnevaluated;
  const call = ({ gen }: KeywordCxt, job: unknown): ReturnType<typeof _> =>
    _`${gen.scopeValue("keyword", { ref: job })}`;
  const replace = (keyword: string, make: KeywordTest): void => {
    const code: CodeKeywordDefinition["code"] = (cxt) => {
      const test = make(cxt.schema as never);
      cxt.pass(_`${call(cxt, (value: never) => test(value, current()))}(${cxt.data})`);
    };
    ajv.removeKeyword(keyword).addKeyword({ keyword, code });
  };
  for (const [keyword, make] of Object.entries(KEYWORD_TESTS)) replace(keyword, make);

  // Ajv copies its list of errors at each reference, so the length of that list counts as work too.
  const spend = (steps: number, scanned: unknown): void => {
    const size =
      typeof scanned === "string"
        ? scanned.length * STEPS.character
        : isObject(scanned)
          ? Object.keys(scanned).length
          : 0;
    current().spend(steps + size);
  };
  ajv.addKeyword({
    keyword: "work",
    before: "not",
    code(cxt) {
      const { steps, scans } = cxt.schema as { steps: number; scans: boolean };
      cxt.gen.code(_`${call(cxt, spend)}(${steps} + errors / 16, ${scans ? cxt.data : null})`);
    },
  });

  // Ajv's own `$ref` is needed for errors inside the target, and for `unevaluatedProperties` beside the reference.
  if (goal !== "verdict" || hasUnevaluated)
    return ajv.compile({ allOf: [root], $defs: Object.fromEntries([...targets.values()].entries()) });
  const validatorOf = memoize((reference: string) => ajv.compile(targets.get(reference)!));
  replace(
    "$ref",
    (reference: string) => (value, validation) =>
      validation.follow(reference, value, () => validatorOf(reference)(value)),
  );
  return ajv.compile(root);
}
