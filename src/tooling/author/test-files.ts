import { existsSync, readdirSync, statSync } from "node:fs";
import { dirname, isAbsolute, join } from "node:path";
import type { Diagnostic, Problem } from "../../util/diagnostics";
import { InvalidPolicyError } from "../../util/errors";
import { readDocument } from "../../util/io/files";
import { isObject, overlay, type JsonObject } from "../../util/json";
import { compareUtf8 } from "../../util/text";
import { BOOLEAN, closed, OBJECT, STRING, STRINGS, validator } from "../../util/validate";
import { DENIAL_CODES, type DenialCode, type ToolCall, type Verdict } from "../../core/plan/authorize";
import { FILE_HEADER } from "../../core/policy/file-schemas";
import type { Policy } from "../../core/policy/model";
import { Sources } from "../../runtime/planner/load/sources";
import { diagnoseAll, formatProblem } from "../../core/policy/documents";
import type { Toggles } from "../../core/policy/toggles";
import { togglesProblems } from "../../core/policy/toggles/checks";
import { CALL_KEYS } from "../../core/step/schema";
import { EXPOSURES, type Exposure } from "../../core/step/types";

export interface Expectation {
  readonly listed?: readonly string[];
  readonly searchable?: readonly string[];
  readonly nested?: readonly string[];
  readonly only?: boolean;
  readonly refused?: readonly string[] | Readonly<Record<string, string>>;
  readonly exposure?: Readonly<Record<string, Exposure>>;
  readonly requestHas?: readonly string[];
  readonly requestLacks?: readonly string[];
  readonly warnings?: readonly string[];
  readonly error?: string;
}

export interface ExpectedCall extends ToolCall {
  readonly expect: Verdict["decision"];
  readonly rule?: string;
  readonly code?: DenialCode;
  readonly runsWith?: JsonObject;
}

export interface PolicyTest {
  readonly name: string;
  /** `file:line` */
  readonly place: string;
  readonly step: unknown;
  readonly toggles: Toggles;
  readonly expect: Expectation;
  readonly calls: readonly ExpectedCall[];
}

const names = (description: string): JsonObject => ({ ...STRINGS, description });

export function testFileSchema(step: JsonObject = {}, toggles: JsonObject = {}): JsonObject {
  const stepOrFile = {
    type: ["object", "string"],
    description: "A step, or the path of one. A server in mcp may be the path of a catalog.",
    ...step,
  };
  const expect = closed({
    listed: names("Tools that are in the request: any of their names, or globs."),
    searchable: names("Tools that search finds."),
    nested: names("Tools that code can call."),
    only: { ...BOOLEAN, description: "And nothing else is listed, searchable or nested." },
    refused: {
      type: ["array", "object"],
      items: STRING,
      additionalProperties: STRING,
      description: "Tools that are not registered: a list, or each with the rule that refused it.",
    },
    exposure: {
      type: "object",
      additionalProperties: { enum: EXPOSURES },
      description: "The exposure of each of these tools.",
    },
    requestHas: names("Texts that the request's JSON holds."),
    requestLacks: names("Texts that it does not."),
    warnings: names("Rules that give a warning."),
    error: {
      enum: ["invalid_step", "tool_collision", "policy_failure", "format_mismatch", "limit_exceeded"],
      description: "The plan fails with this code.",
    },
  });
  const call = closed(
    {
      ...CALL_KEYS,
      expect: { enum: ["allow", "ask", "deny"] },
      rule: { ...STRING, description: "The rule that decides it." },
      code: { enum: DENIAL_CODES, description: "Why it is denied." },
      runsWith: { ...OBJECT, description: "The arguments that the tool gets, bound ones too." },
    },
    ["name", "expect"],
  );
  const calls = { type: "array", items: call, description: "Calls to the plan's tools, each with its verdict." };
  const test = closed({ name: STRING, step: stepOrFile, toggles, expect, calls }, ["name"]);
  return closed(
    {
      ...FILE_HEADER,
      step: { ...stepOrFile, description: "What the steps of all the tests share." },
      tests: { type: "array", items: test, minItems: 1 },
    },
    ["tests"],
  );
}

const validate = validator(testFileSchema());

interface Written {
  step?: unknown;
  tests: { name: string; step?: unknown; toggles?: Toggles; expect?: Expectation; calls?: ExpectedCall[] }[];
}

function testProblems(
  { expect = {}, calls = [], toggles = {} }: Written["tests"][number],
  index: number,
  policy: Policy,
): Problem[] {
  const path = ["tests", index, "expect"];
  const claims = Object.entries({ ...expect, calls }).filter(([, value]) =>
    typeof value === "object" ? Object.keys(value).length > 0 : value !== false,
  );
  const problems = togglesProblems(toggles, policy).map((problem) => ({
    ...problem,
    path: ["tests", index, "toggles", ...problem.path],
  }));
  if (claims.length === 0) {
    problems.push({
      code: "empty_expectation",
      path,
      message: 'This test expects nothing, so it cannot fail. To expect no tools at all, write "only": true.',
    });
  } else if (expect.error && claims.length > 1) {
    problems.push({
      code: "invalid_value",
      path,
      message: "A plan that fails has no tools, so a test that expects an error can expect nothing else.",
    });
  }
  return problems;
}

/** Reads the files that a step names, from the folder of the file that names them. */
function inlined(step: unknown, file: string): unknown {
  const beside = (path: string): string => (isAbsolute(path) ? path : join(dirname(file), path));
  if (typeof step === "string") return inlined(readDocument(beside(step)).value ?? {}, beside(step));
  if (!isObject(step) || !isObject(step.mcp)) return step;
  const servers = Object.entries(step.mcp).map(([name, server]) => [
    name,
    typeof server === "string" ? readDocument(beside(server)).value : server,
  ]);
  return { ...step, mcp: Object.fromEntries(servers) as JsonObject };
}

/** @throws InvalidPolicyError with the problems of all the files. */
export function readTests(files: readonly string[], policy: Policy): PolicyTest[] {
  const diagnostics: Diagnostic[] = [];
  const tests = files.flatMap((file) => {
    const document = new Sources().read(file, file, false);
    const written = document.value as Written;
    const newer = formatProblem(written);
    let problems = newer ? [newer] : validate(written);
    if (problems.length === 0) problems = written.tests.flatMap((test, index) => testProblems(test, index, policy));
    diagnostics.push(...diagnoseAll(document, problems));
    if (problems.length > 0) return [];
    const shared = inlined(written.step ?? {}, file);
    return written.tests.map(({ name, step, toggles = {}, expect = {}, calls = [] }, index) => {
      return {
        name,
        place: `${file}:${document.locate(["tests", index]).line}`,
        step: overlay(shared, inlined(step, file)),
        toggles,
        expect,
        calls,
      };
    });
  });
  if (diagnostics.length > 0) throw new InvalidPolicyError(diagnostics);
  return tests;
}

/** The tests of a pack are the `*.test.json` files under its folder. Those of a rule file stand beside it. */
export function findTestFiles(path: string): string[] {
  if (path.endsWith(".test.json")) return [path];
  if (!statSync(path).isDirectory()) return [path.replace(/(\.jsonc?)?$/, ".test.json")].filter(existsSync);
  return readdirSync(path, { withFileTypes: true })
    .filter(({ name }) => !name.startsWith(".") && name !== "node_modules")
    .sort((a, b) => compareUtf8(a.name, b.name))
    .flatMap((item) =>
      item.isDirectory() || item.name.endsWith(".test.json") ? findTestFiles(join(path, item.name)) : [],
    );
}
