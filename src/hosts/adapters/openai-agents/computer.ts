// Gates the computer tool. For one call the SDK performs each action on the computer, and then takes a screenshot.
import type { Computer, ComputerTool, RunContext } from "@openai/agents";
import isEqual from "lodash/isEqual";
import type { StartedCall } from "../shared/types";
import { mustPause } from "./approvals";
import { completingErrors } from "./outputs";
import type { LocalGate } from "./types";

const METHODS = new Set<unknown>("click doubleClick drag keypress move screenshot scroll type wait".split(" "));

/** A PNG of one pixel. The result of a computer call is only an image, and the API rejects an empty one. */
const BLANK_SCREEN = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg==";

/** Undefined if the call is refused. */
async function admitCurrentCall(gate: LocalGate): Promise<StartedCall | undefined> {
  const { action, actions } = gate.current?.call ?? {};
  const args = { actions: actions?.length ? actions : action ? [action] : [] };
  const started = await gate.admit(args);
  if (typeof started === "string") return undefined;
  if (isEqual(started.input, args)) return started;
  const error = new Error("The policy changes the actions of a computer call, which the SDK does not allow.");
  await started.complete({ error, ran: false });
  return undefined;
}

/** Admits a call before its first action, and completes it after the screenshot. */
function gated(computer: Computer, gate: LocalGate): Computer {
  let admitted: { current: unknown; started: Promise<StartedCall | undefined> } | undefined;
  return new Proxy(computer, {
    get(_computer, key) {
      const value: unknown = Reflect.get(computer, key);
      if (typeof value !== "function") return value;
      if (!METHODS.has(key)) return value.bind(computer) as unknown;
      return async (...args: unknown[]) => {
        if (!admitted || admitted.current !== gate.current)
          admitted = { current: gate.current, started: admitCurrentCall(gate) };
        const started = await admitted.started;
        if (!started) return key === "screenshot" ? BLANK_SCREEN : undefined;
        const output = await completingErrors(started, (): unknown => value.apply(computer, args));
        const change = key === "screenshot" ? await started.complete({}) : undefined;
        return change?.isWithheld ? BLANK_SCREEN : output;
      };
    },
  });
}

/** The SDK checks each action of a call separately, in one tick. The policy judges the call's actions together. */
function pausingCheck(gate: LocalGate): (action: object, id: string | undefined) => Promise<boolean> {
  let batch: { actions: object[]; waits: Promise<boolean> } | undefined;
  return (action, id) => {
    const actions = batch?.actions ?? [];
    actions.push(action);
    batch ??= {
      actions,
      waits: Promise.resolve().then(() => {
        batch = undefined;
        return mustPause(gate.plan, gate.callOf(id, { actions }));
      }),
    };
    return batch.waits;
  };
}

export function gatedComputer(native: ComputerTool, gate: LocalGate): ComputerTool {
  const source = native.computer;
  const provider = typeof source === "function" ? { create: source } : "screenshot" in source ? undefined : source;
  const originals = new WeakMap<Computer, Computer>();
  const mustWait = pausingCheck(gate);
  return {
    ...native,
    computer: {
      async create(args: { runContext: RunContext }) {
        const original = provider ? await provider.create(args) : (source as Computer);
        const computer = gated(original, gate);
        originals.set(computer, original);
        return computer;
      },
      dispose: (args) => provider?.dispose?.({ ...args, computer: originals.get(args.computer)! }),
    },
    async needsApproval(runContext, action, id) {
      const [waits, isOwn] = await Promise.all([mustWait(action, id), native.needsApproval(runContext, action, id)]);
      return waits || isOwn;
    },
  };
}
