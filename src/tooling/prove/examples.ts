// Turns the solver's solutions into concrete steps and calls, and replays them on the real planner.
import type { PlannedTool } from "../../core/engine";
import type { ToolCall } from "../../core/plan/authorize";
import type { Caller } from "../../core/step/types";
import { isObject, overlay, own, type JsonObject } from "../../util/json";
import { not } from "./logic/formula";
import { withTools, type SymbolicInputs } from "./model/inputs";
import type { Solution } from "./solution";
import type { SolverQuery } from "./solver";
import { hasOneOf } from "./strings/relations";
import type { UnknownReasons } from "./unknown-reasons";
import { requiredOf } from "./values/json-variable";

/** How many tools to add to a step. The larger numbers exceed the limits that providers set on a request. */
const EXTRA_TOOL_COUNTS = [2, 140, 520];
const MAX_DESCRIPTION_LENGTH = 500_000;

/** Extra tools that may make a solution's approximations come true, by filling a budget or causing a name collision. */
function* extraToolSets({ tools }: SymbolicInputs, solution: Solution): Generator<JsonObject> {
  const [first] = tools;
  const server = solution.text(first!.server);
  const tool = first!.concretize(solution) ?? { name: "tool" };
  const name = String(tool.name);
  const on = (owner: string, ...names: string[]): JsonObject => ({
    mcp: { [owner]: { tools: names.map((each) => ({ ...tool, name: each })) } },
  });
  const numbered = (count: number): string[] => Array.from({ length: count }, (_, at) => `${at + 1}`);
  for (const count of EXTRA_TOOL_COUNTS) {
    yield on(server, ...numbered(count).map((number) => name + number));
    yield on(server, ...numbered(count).map((number) => number + name));
    yield on("another", ...numbered(count).map((number) => `tool${number}`));
  }
  yield on(`mcp__${server}`, name);
  yield on(server.slice(0, -1), server.slice(-1) + name);
  yield { extensionTools: tools.flatMap((each) => ({ name: solution.text(each.rawName) })) };
}

/** The step that the solution describes, then, if needed, a variant that falls in the solution's `percent` shares. */
export function* directStepsOf(inputs: SymbolicInputs, solution: Solution): Generator<JsonObject> {
  const step = inputs.concretizeStep(solution);
  yield step;
  const inShares = inputs.scopes.withValuesInShares(step, solution);
  if (inShares) yield inShares;
}

/** The steps to replay for a solution. If it relies on approximations, some have longer descriptions or more tools. */
function* candidateStepsOf(inputs: SymbolicInputs, solution: Solution): Generator<JsonObject> {
  let step: JsonObject | undefined;
  for (step of directStepsOf(inputs, solution)) yield step;
  if (solution.approximations.length === 0) return;
  if (inputs.tools.some(({ lengths }) => lengths.some(({ size }) => solution.number(size) > 0))) {
    for (const slack of [0, -200, 200]) {
      yield inputs.concretizeStep(solution, ({ lengths }, definition) => {
        const length = Math.max(0, ...lengths.map(({ size, characters }) => solution.number(size) * characters));
        const description = "x".repeat(Math.min(Math.max(0, length + slack), MAX_DESCRIPTION_LENGTH));
        return length > 0 ? { ...definition, description } : definition;
      });
    }
  }
  for (const extraTools of extraToolSets(inputs, solution)) yield withTools(step, extraTools) as JsonObject;
}

/** The call that the solution describes, with sample values for any other arguments that the tool's schema requires. */
export function callOf(
  { wire, names, parameters }: PlannedTool,
  caller: Caller,
  inputs: SymbolicInputs,
  solution: Solution,
): ToolCall {
  const history = inputs.history.calledTools.concretize(solution);
  const calledTools = isObject(history) ? (own(history, "calledTools") as string[] | undefined) : undefined;
  return {
    ...(caller === "code"
      ? { name: names.identifier }
      : { name: wire.name, ...(wire.namespace !== undefined && { namespace: wire.namespace }) }),
    arguments: overlay(requiredOf(parameters), inputs.concretizeArguments(solution)),
    caller,
    ...(calledTools?.length && { calledTools }),
  };
}

/** Runs the real planner on a step. Returns undefined if the step does not show what the solver predicted. */
export type ReplayStep<T> = (step: JsonObject, solution: Solution) => Promise<T | undefined>;

const MAX_REPLAYS = 4;

/**
 * Prefers a solution with no slash in a tool's own name. The pattern "crm/erase" also matches a tool that is called
 * "crm/erase" on any server, but such an example would confuse the reader.
 */
async function simplestSolution(query: SolverQuery, { tools }: SymbolicInputs): Promise<Solution | undefined> {
  const solution = await query.next();
  const withSlash = tools.filter(({ rawName }) => solution?.text(rawName).includes("/"));
  if (!solution || withSlash.length === 0) return solution;
  for (const { rawName } of withSlash) query.prefer(not(hasOneOf(rawName, "/")));
  const plain = await query.next();
  return plain && plain.approximations.length <= solution.approximations.length ? plain : solution;
}

/**
 * Finds a solution of the query that replays on the real planner. If it returns undefined and adds nothing to
 * `reasons`, it is proved that there is no example.
 *
 * @throws SolverTimeout
 */
export async function findExample<T>(
  query: SolverQuery,
  inputs: SymbolicInputs,
  replay: ReplayStep<T>,
  reasons: UnknownReasons,
): Promise<{ shown: T; solution: Solution } | undefined> {
  for (let tries = 0; tries < MAX_REPLAYS; tries++) {
    const solution = await simplestSolution(query, inputs);
    if (!solution) {
      if (tries === 0 && !query.isExhaustive) reasons.noteUndecided(query.undecided, inputs.policies);
      break;
    }
    for (const step of candidateStepsOf(inputs, solution)) {
      query.solver.timeLeft();
      const shown = await replay(step, solution);
      if (shown !== undefined) return { shown, solution };
    }
    reasons.noteSpurious(solution.approximations, inputs.policies);
    query.exclude(solution);
  }
  return undefined;
}
