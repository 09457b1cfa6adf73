// The plans of one request: the one that the model sees, and one for the moment of each call.
import cloneDeepWith from "lodash/cloneDeepWith";
import { InvalidStepError } from "../../util/errors";
import { NONE, type JsonObject } from "../../util/json";
import { OBJECT, validator } from "../../util/validate";
import type { Plan } from "../planner/plan";
import { PreparedCatalog } from "../../core/step/catalog";
import type { Step } from "../../core/step/types";
import { isValidator } from "../../core/step/validators";
import type { OwnTools } from "./own-tools";
import type { Conversation } from "./state";
import type { SessionOptions } from "./types";

const LIST = { type: "array" };

/** A part of the wrong type would be lost in the merge, before the planner could refuse it. */
const validateMerged = validator({
  ...OBJECT,
  properties: { mcp: OBJECT, provider: OBJECT, dynamicTools: LIST, loadedTools: LIST, calledTools: LIST },
});

/** A prepared catalog cannot change. A validator's keys do not tell whether it has, so nothing matches its copy. */
const copyOf = (value: unknown): unknown =>
  cloneDeepWith(value, (part) => (part instanceof PreparedCatalog ? part : isValidator(part) ? NaN : undefined));

/** Whether a plan would read the same in both. It reads own keys alone. */
function matches(value: unknown, copy: unknown): boolean {
  if (value === copy) return true;
  if (typeof value !== "object" || typeof copy !== "object" || !value || !copy) return false;
  if (copy instanceof PreparedCatalog || Object.getPrototypeOf(value) !== Object.getPrototypeOf(copy)) return false;
  const [keys, copied] = [Object.keys(value), Object.keys(copy)];
  return (
    keys.length === copied.length &&
    keys.every((key, at) => key === copied[at] && matches((value as JsonObject)[key], (copy as JsonObject)[key]))
  );
}

export class Planning {
  /** The last plan for a call, with all that it was made from. */
  #last: { readonly plan: Plan; readonly basis: readonly unknown[]; readonly given: unknown } | undefined;

  /** @param adapt Changes the step, for an adapter. */
  constructor(
    private readonly options: SessionOptions,
    private readonly own: OwnTools,
    private readonly conversation: Conversation,
    private readonly adapt = (step: Step): Step => step,
  ) {}

  async forRequest(): Promise<Plan> {
    return this.#plan(await this.#step(), this.options.servers?.catalogs);
  }

  /** To plan takes as long as a call to a local server, and between two calls there is seldom a change. */
  async forCall(): Promise<Plan> {
    const { planner, servers } = this.options;
    const given = [await this.#step(), servers?.catalogs] as const;
    const ofPolicy = planner.basis;
    const basis = [ofPolicy, this.conversation.loadedTools, this.conversation.calledTools];
    const last = this.#last;
    if (last?.basis.every((part, at) => part === basis[at]) && matches(given, last.given)) return last.plan;

    const copy = ofPolicy && copyOf(given);
    const plan = await this.#plan(...given);
    this.#last = copy ? { plan, basis, given: copy } : undefined;
    return plan;
  }

  #step(): Step | Promise<Step> {
    const { step = {} } = this.options;
    return typeof step === "function" ? step() : step;
  }

  /** The host's step, with all that the session adds to it. */
  #plan(step: Step, catalogs: Step["mcp"]): Promise<Plan> {
    const { options, own, conversation } = this;
    const problems = validateMerged(step);
    if (problems.length > 0) throw new InvalidStepError(problems);
    return options.planner.plan(
      this.adapt({
        ...step,
        sandbox: { globals: options.sandbox?.globals ?? NONE },
        mcp: { ...step.mcp, ...catalogs },
        dynamicTools: [...own.definitions, ...(step.dynamicTools ?? NONE)],
        loadedTools: [...(step.loadedTools ?? NONE), ...conversation.loadedTools],
        calledTools: [...new Set([...(step.calledTools ?? NONE), ...conversation.calledTools])],
      }),
    );
  }
}
