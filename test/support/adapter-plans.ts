import { AdapterPlan } from "../../src/hosts/adapters/shared/adapter-plan";
import { said } from "./sessions";

/** A framework's tool that takes any arguments, and whose validator changes nothing. */
export const frameworkTool = (name: string, more: object = {}) => ({
  native: name,
  name,
  description: `About ${name}.`,
  inputSchema: { type: "object" },
  parse: (value: unknown) => ({ value }),
  ...more,
});

const TOOLS = ["read", "send", "verify", "refund"].map((name) => frameworkTool(name));

/** Plans a request as an adapter does. The default tools are `read`, `send`, `verify` and `refund`. */
export const adapterPlan = (session, request: object = {}) =>
  AdapterPlan.create<string>(session, { tools: TOOLS, ...request });

/** A call that the framework has parsed. */
export const parsedCall = (name: string, value: object = {}, more: object = {}) => ({
  id: "call_1",
  name,
  arguments: value,
  parsed: { value },
  ...more,
});

/** Admits and completes a call. Resolves to "ran", or to the text of the refusal. */
export async function attempt(plan: AdapterPlan<string>, call) {
  const started = await plan.admit(call);
  if (started.refusal) return said(started.refusal.result).join();
  await started.complete({ result: "Done." });
  return "ran";
}

export const shownNames = (plan: AdapterPlan<string>) => plan.shown.map(({ name }) => name);
