// Reads a client's `tools/call` request as the call that the policy judges.
import type { Entry } from "../../../core/plan/entries";
import type { WordingKey } from "../../../core/policy/wording";
import type { Caller } from "../../../core/step/types";
import { CALL_TOOL } from "../../../core/tools/names/wire-names";
import { parameterNames } from "../../../core/tools/schema/parameters";
import type { Plan } from "../../../runtime/planner/plan";
import type { SessionCall } from "../../../runtime/session/types";
import { isObject, withoutKeys, type JsonObject } from "../../../util/json";
import { ORDERING_PARAMETER } from "../../client-parameters";

/** Claude Code asks a person before each call to a tool that has this key in its `_meta`. */
const MUST_ASK_KEY = "anthropic/requiresUserInteraction";

/** The client's own parameter is no argument of the tool, unless the tool declares a parameter of that name. */
function withoutClientParameter(name: string, args: unknown, { entries, result }: Plan): unknown {
  if (!isObject(args) || !Object.hasOwn(args, ORDERING_PARAMETER)) return args;
  const tool = result.tools[entries.findIndex(({ wireName, registered }) => registered && wireName === name)];
  const keepsParameter = !tool || parameterNames(tool.spec!.ownSchema).includes(ORDERING_PARAMETER);
  return keepsParameter ? args : withoutKeys(args, [ORDERING_PARAMETER]);
}

/**
 * Returns the call, which for `call_tool` is the inner call. Undefined if the arguments of `call_tool` are invalid.
 * Extra keys are invalid there, because they are probably arguments that the inner tool would never receive.
 */
export function sessionCallOf(name: string, args: JsonObject | undefined, plan: Plan): SessionCall | undefined {
  if (name !== CALL_TOOL) return { name, arguments: withoutClientParameter(name, args, plan) };
  const { name: innerName, arguments: innerArguments, ...extra } = withoutKeys(args ?? {}, [ORDERING_PARAMETER]);
  if (typeof innerName !== "string" || Object.keys(extra).length > 0) return undefined;
  return { name: innerName, arguments: withoutClientParameter(innerName, innerArguments, plan) };
}

/**
 * For a call through `call_tool`: refuses a listed tool for which the client would ask a person, because the client
 * sees only the wrapper. A rule of `portable-gateway` covers scripts, and the tools that are not listed.
 */
export function wrapperRefusalOf({ entries, result }: Plan, entry: Entry, caller: Caller): WordingKey | undefined {
  if (caller !== "model" || !entry.listed) return undefined;
  const meta = result.tools[entries.findIndex(({ key, listed }) => listed && key === entry.key)]?.definition._meta;
  return isObject(meta) && meta[MUST_ASK_KEY] === true ? "useDirect" : undefined;
}
