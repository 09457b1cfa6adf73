// Finds, validates and reads the `*.test.json` files in which authors test a policy.
import { existsSync, readdirSync, statSync } from "node:fs";
import { dirname, isAbsolute, join } from "node:path";
import { diagnoseAll, formatProblem } from "../../core/policy/documents";
import { FILE_HEADER } from "../../core/policy/file-schemas";
import type { Policy } from "../../core/policy/model";
import type { Toggles } from "../../core/policy/toggles";
import { togglesProblems } from "../../core/policy/toggles/checks";
import { EXPOSURES, type Exposure } from "../../core/step/types";
import { PolicyFiles } from "../../runtime/planner/load/sources";
import type { Diagnostic, Problem } from "../../util/diagnostics";
import { InvalidPolicyError } from "../../util/errors";
import { readDocument } from "../../util/io/files";
import { isObject, overlay, type JsonObject } from "../../util/json";
import { compareUtf8 } from "../../util/text";
import { BOOLEAN, closed, STRING, STRINGS, validator } from "../../util/validate";
import { CALL_SCHEMA, type ExpectedCall } from "./expected-calls";
import { turnProblems, turnSchema, type Turn } from "./turns";

export interface PlanExpectation {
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

export interface PolicyTest {
  readonly name: string;
  /** Where the test is written, as `file:line`. */
  readonly location: string;
  readonly step: unknown;
  readonly toggles: Toggles;
  readonly expect: PlanExpectation;
  readonly calls: readonly ExpectedCall[];
  /** The `step` of a turn is whole: the test's step, with the turn's own merged over it. */
  readonly conversation: readonly Turn[];
}

const nameList = (description: string): JsonObject => ({ ...STRINGS, description });

export function testFileSchema(step: JsonObject = {}, toggles: JsonObject = {}): JsonObject {
  const stepOrFile = {
    type: ["object", "string"],
    description: "A step, or the path of a step file. A value in mcp may be the path of a catalog file.",
    ...step,
  };
  const expect = closed({
    listed: nameList("Tools that must be in the request. Give any of a tool's names, or a glob."),
    searchable: nameList("Tools that search must be able to find."),
    nested: nameList("Tools that a script must be able to call."),
    only: { ...BOOLEAN, description: "If true, no other tool may be listed, searchable or nested." },
    refused: {
      type: ["array", "object"],
      items: STRING,
      additionalProperties: STRING,
      description:
        "Tools that must not be registered: a list, or an object that maps each tool to the rule that refuses it.",
    },
    exposure: {
      type: "object",
      additionalProperties: { enum: EXPOSURES },
      description: "The expected exposure of each tool, by the tool's name.",
    },
    requestHas: nameList("Strings that the request's JSON must contain."),
    requestLacks: nameList("Strings that the request's JSON must not contain."),
    warnings: nameList("Rules that must give a warning."),
    error: {
      enum: ["invalid_step", "tool_collision", "policy_failure", "format_mismatch", "limit_exceeded"],
      description: "The error code that planning must fail with.",
    },
  });
  const calls = {
    type: "array",
    items: CALL_SCHEMA,
    description: "Calls to the plan's tools, each with its expected verdict. Each is the first call of a conversation.",
  };
  const conversation = {
    type: "array",
    items: turnSchema(stepOrFile),
    description: "The user's messages, and calls with their results. The turns run in order, and share a history.",
  };
  const test = closed({ name: STRING, step: stepOrFile, toggles, expect, calls, conversation }, ["name"]);
  return closed(
    {
      ...FILE_HEADER,
      step: { ...stepOrFile, description: "The step that all tests share. Each test's own step is merged over it." },
      tests: { type: "array", items: test, minItems: 1 },
    },
    ["tests"],
  );
}

const validate = validator(testFileSchema());

interface TestFileJson {
  step?: unknown;
  tests: {
    name: string;
    step?: unknown;
    toggles?: Toggles;
    expect?: PlanExpectation;
    calls?: ExpectedCall[];
    conversation?: Turn[];
  }[];
}

function testProblems(
  { expect = {}, calls = [], conversation = [], toggles = {} }: TestFileJson["tests"][number],
  index: number,
  policy: Policy,
): Problem[] {
  const path = ["tests", index, "expect"];
  const callTurns = conversation.filter((turn) => "name" in turn);
  const assertions = Object.entries({ ...expect, calls, callTurns }).filter(([, value]) =>
    typeof value === "object" ? Object.keys(value).length > 0 : value !== false,
  );
  const problems: Problem[] = togglesProblems(toggles, policy).map((problem) => ({
    ...problem,
    path: ["tests", index, "toggles", ...problem.path],
  }));
  problems.push(...conversation.flatMap((turn, at) => turnProblems(turn, ["tests", index, "conversation", at])));
  if (assertions.length === 0) {
    problems.push({
      code: "empty_expectation",
      path,
      message: 'This test expects nothing, so it cannot fail. To expect no tools at all, write "only": true.',
    });
  } else if (expect.error && assertions.length > 1) {
    problems.push({
      code: "invalid_value",
      path,
      message: "A plan that fails has no tools, so a test that expects an error can expect nothing else.",
    });
  }
  return problems;
}

/** Replaces each file path in a step with that file's content. A path is relative to the file that contains it. */
function inlineFiles(step: unknown, file: string): unknown {
  const resolvePath = (path: string): string => (isAbsolute(path) ? path : join(dirname(file), path));
  if (typeof step === "string") return inlineFiles(readDocument(resolvePath(step)).value ?? {}, resolvePath(step));
  if (!isObject(step) || !isObject(step.mcp)) return step;
  const servers = Object.entries(step.mcp).map(([name, server]) => [
    name,
    typeof server === "string" ? readDocument(resolvePath(server)).value : server,
  ]);
  return { ...step, mcp: Object.fromEntries(servers) as JsonObject };
}

/** @throws InvalidPolicyError with the problems of all the files. */
export function readTests(files: readonly string[], policy: Policy): PolicyTest[] {
  const diagnostics: Diagnostic[] = [];
  const tests = files.flatMap((file) => {
    const document = new PolicyFiles().read(file, file, false);
    const json = document.value as TestFileJson;
    const versionProblem = formatProblem(json);
    let problems = versionProblem ? [versionProblem] : validate(json);
    if (problems.length === 0) problems = json.tests.flatMap((test, index) => testProblems(test, index, policy));
    diagnostics.push(...diagnoseAll(document, problems));
    if (problems.length > 0) return [];
    const shared = inlineFiles(json.step ?? {}, file);
    return json.tests.map(({ name, step, toggles = {}, expect = {}, calls = [], conversation = [] }, index) => {
      const whole = overlay(shared, inlineFiles(step, file));
      return {
        name,
        location: `${file}:${document.locate(["tests", index]).line}`,
        step: whole,
        toggles,
        expect,
        calls,
        conversation: conversation.map((turn) =>
          "newConversation" in turn ? { ...turn, step: overlay(whole, inlineFiles(turn.step, file)) } : turn,
        ),
      };
    });
  });
  if (diagnostics.length > 0) throw new InvalidPolicyError(diagnostics);
  return tests;
}

/** A pack's tests are all the `*.test.json` files under its folder. The tests of `x.json` are in `x.test.json`. */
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
