import { InvalidStepError } from "../common/errors";
import { NONE } from "../common/json";
import { OBJECT, validator } from "../common/validate";
import type { Step } from "../step/types";
import type { OwnTools } from "./own-tools";
import type { Conversation } from "./state";
import type { SessionOptions } from "./types";

const LIST = { type: "array" };

/** A part of the wrong type would be lost in the merge, before the planner could refuse it. */
const validateMerged = validator({
  ...OBJECT,
  properties: { mcp: OBJECT, provider: OBJECT, dynamicTools: LIST, loadedTools: LIST, calledTools: LIST },
});

/** The host's step of this moment, with all that the session adds to it. */
export async function stepFor(
  { step: given = {}, servers, sandbox }: SessionOptions,
  own: OwnTools,
  conversation: Conversation,
): Promise<Step> {
  const step: Step = typeof given === "function" ? await given() : given;
  const problems = validateMerged(step);
  if (problems.length > 0) throw new InvalidStepError(problems);
  return {
    ...step,
    sandbox: { globals: sandbox?.globals ?? NONE },
    mcp: { ...step.mcp, ...servers?.catalogs },
    dynamicTools: [...own.definitions, ...(step.dynamicTools ?? NONE)],
    loadedTools: [...(step.loadedTools ?? NONE), ...conversation.loadedTools],
    calledTools: [...new Set([...(step.calledTools ?? NONE), ...conversation.calledTools])],
  };
}
