// Turns solutions into steps, for the real planner to judge.
import { isObject, overlay, own, type JsonObject } from "../../util/json";
import type { PlannedTool } from "../../core/engine";
import type { ToolCall } from "../../core/plan/authorize";
import type { Caller } from "../../core/step/types";
import { not } from "./logic/formula";
import { withTools, type Inputs } from "./model/inputs";
import type { Solution } from "./solution";
import type { Query } from "./solver";
import { hasOneOf } from "./texts/relations";
import { requiredOf } from "./values/cell";
import type { Doubt } from "./values/unknowns";

/** Past the limits that providers set on a request's tools. */
const CROWDS = [2, 140, 520];
const LONGEST_DESCRIPTION = 500_000;

/** Other tools that may bring about what a solution takes on trust: a full budget, or a contested name. */
function* companies({ tools }: Inputs, solution: Solution): Generator<JsonObject> {
  const [first] = tools;
  const server = solution.text(first!.server);
  const tool = first!.write(solution) ?? { name: "tool" };
  const name = String(tool.name);
  const on = (owner: string, ...names: string[]): JsonObject => ({
    mcp: { [owner]: { tools: names.map((each) => ({ ...tool, name: each })) } },
  });
  const numbered = (count: number): string[] => Array.from({ length: count }, (_, at) => `${at + 1}`);
  for (const count of CROWDS) {
    yield on(server, ...numbered(count).map((number) => name + number));
    yield on(server, ...numbered(count).map((number) => number + name));
    yield on("another", ...numbered(count).map((number) => `tool${number}`));
  }
  yield on(`mcp__${server}`, name);
  yield on(server.slice(0, -1), server.slice(-1) + name);
  yield { extensionTools: tools.flatMap((each) => ({ name: solution.text(each.rawName) })) };
}

/** The step that a solution says, and if need be one that is in the shares of scoped toggles which it takes on trust. */
export function* ownSteps(inputs: Inputs, solution: Solution): Generator<JsonObject> {
  const step = inputs.writeStep(solution);
  yield step;
  const enrolled = inputs.scopes.enrolled(step, solution);
  if (enrolled) yield enrolled;
}

/** Those, and if the solution rests on doubts, some with longer descriptions or more tools. */
function* stepsOf(inputs: Inputs, solution: Solution): Generator<JsonObject> {
  let step: JsonObject | undefined;
  for (step of ownSteps(inputs, solution)) yield step;
  if (solution.doubts.length === 0) return;
  if (inputs.tools.some(({ lengths }) => lengths.some(({ size }) => solution.number(size) > 0))) {
    for (const slack of [0, -200, 200]) {
      yield inputs.writeStep(solution, ({ lengths }, definition) => {
        const length = Math.max(0, ...lengths.map(({ size, characters }) => solution.number(size) * characters));
        const description = "x".repeat(Math.min(Math.max(0, length + slack), LONGEST_DESCRIPTION));
        return length > 0 ? { ...definition, description } : definition;
      });
    }
  }
  for (const company of companies(inputs, solution)) yield withTools(step, company) as JsonObject;
}

/** The call that a solution says, with whatever else the tool's schema requires. */
export function callOf(
  { wire, names, parameters }: PlannedTool,
  caller: Caller,
  inputs: Inputs,
  solution: Solution,
): ToolCall {
  const history = inputs.history.write(solution);
  const calledTools = isObject(history) ? (own(history, "calledTools") as string[] | undefined) : undefined;
  return {
    ...(caller === "code"
      ? { name: names.identifier }
      : { name: wire.name, ...(wire.namespace !== undefined && { namespace: wire.namespace }) }),
    arguments: overlay(requiredOf(parameters), inputs.arguments.write(solution)),
    caller,
    ...(calledTools?.length && { calledTools }),
  };
}

/** Gives what the real planner shows on the step, or undefined if that is not what was asked for. */
export type Replay<T> = (step: JsonObject, solution: Solution) => Promise<T | undefined>;

/** Why some queries gave neither an example nor a proof. */
export class Obstacles {
  readonly #reasons = new Set<string>();
  /** The derived facts that other tools would have had to set. */
  readonly facts = new Set<string>();

  get isEmpty(): boolean {
    return this.#reasons.size === 0;
  }

  note(reason: string): void {
    this.#reasons.add(reason);
  }

  noteDoubts(doubts: readonly Doubt[]): void {
    for (const { reason, fact } of doubts) {
      this.note(reason);
      if (fact) this.facts.add(fact);
    }
    if (doubts.length === 0) this.note("a schema, a hash or another tool's name may stand in the way");
  }

  toString(): string {
    return `The solver's examples did not replay, and it cannot rule out others: ${[...this.#reasons].slice(0, 3).join("; ")}.`;
  }
}

const MOST_REPLAYS = 4;

/** The pattern "crm/erase" also takes a tool that is named so, on any server. Such an example is the last resort. */
async function plainest(query: Query, { tools }: Inputs): Promise<Solution | undefined> {
  const solution = await query.next();
  const odd = tools.filter(({ rawName }) => solution?.text(rawName).includes("/"));
  if (!solution || odd.length === 0) return solution;
  for (const { rawName } of odd) query.prefer(not(hasOneOf(rawName, "/")));
  const plain = await query.next();
  return plain && plain.doubts.length <= solution.doubts.length ? plain : solution;
}

/** Gives nothing, and notes no obstacle, only if it is proved that there is nothing. @throws OutOfTime */
export async function findExample<T>(
  query: Query,
  inputs: Inputs,
  replay: Replay<T>,
  obstacles: Obstacles,
): Promise<{ shown: T; solution: Solution } | undefined> {
  for (let tries = 0; tries < MOST_REPLAYS; tries++) {
    const solution = await plainest(query, inputs);
    if (!solution) {
      if (tries === 0 && !query.isExhaustive)
        obstacles.note("no texts were found for the comparisons that it needs, and none were ruled out");
      break;
    }
    for (const step of stepsOf(inputs, solution)) {
      query.solver.timeLeft();
      const shown = await replay(step, solution);
      if (shown !== undefined) return { shown, solution };
    }
    obstacles.noteDoubts(solution.doubts);
    query.passOver(solution);
  }
  return undefined;
}
