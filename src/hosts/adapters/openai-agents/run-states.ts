// Only a run's state says whether the provider keeps the conversation, and what a model that the agent only names has
// answered. The SDK gives that state to no agent, tool or run option, so this file observes a method of `RunState`.
import type { Agent, RunContext, RunState } from "@openai/agents";
import type { Sdk } from "./sdk";

export type State = RunState<unknown, Agent>;

const observed = new WeakSet<Sdk>();
const states = new WeakMap<RunContext, State>();

/** The state that was last seen with this context. The SDK also calls the method when it restores a saved run. */
export const stateOf = (runContext: RunContext): State | undefined => states.get(runContext);

/**
 * Calls the listener in each turn of each run, after the SDK has listed the agent's tools and before the model's
 * request. The method's result does not change. Only the first listener for a build of the SDK counts.
 */
export function observeStates(sdk: Sdk, listener: (state: State) => void): void {
  if (observed.has(sdk)) return;
  observed.add(sdk);
  const prototype = sdk.RunState.prototype as State;
  const original = Reflect.get(prototype, "getToolSearchRuntimeTools");
  prototype.getToolSearchRuntimeTools = function (this: State, ...args) {
    states.set(this._context, this);
    listener(this);
    return original.apply(this, args);
  };
}
