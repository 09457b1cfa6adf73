// A caller can replace an option of the adapter after `withPolicy`, as in `{ ...options, prepareStep }`. The SDK does
// not tell its callbacks which `prepareStep` or `toolApproval` a run has, and ignores their errors.
import { SpecplanError } from "../../../util/errors";
import type { SdkTools, ToolApproval } from "./sdk-types";

const TRAP = "specplan: prepareStep has not run";

export const replaced = (option: string): SpecplanError =>
  new SpecplanError(
    "invalid_call",
    `The option "${option}" was set after withPolicy. Pass it to withPolicy, and wrap the options only once.`,
  );

/** Fails the run when the SDK lists the tools for a request, unless `confirmPrepareStep` comes first. */
export function requirePrepareStep(tools: SdkTools): void {
  const get = (): never => {
    confirmPrepareStep(tools);
    throw replaced("prepareStep");
  };
  Object.defineProperty(tools, TRAP, { get, enumerable: true, configurable: true });
}

export function confirmPrepareStep(tools: SdkTools): void {
  Reflect.deleteProperty(tools, TRAP);
}

/** Calls `onUse` when ai 7 consults `toolApproval`, which it does before it executes any call. */
export function observedApproval(toolApproval: ToolApproval, onUse: () => void): ToolApproval {
  return new Proxy(toolApproval, {
    apply(...call): unknown {
      onUse();
      return Reflect.apply(...(call as Parameters<typeof Reflect.apply>));
    },
    getOwnPropertyDescriptor(target, name) {
      onUse();
      return Reflect.getOwnPropertyDescriptor(target, name);
    },
  });
}
