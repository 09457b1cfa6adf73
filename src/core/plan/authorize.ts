import { getOrInsert } from "../../util/caches";
import { SpecplanError } from "../../util/errors";
import { isStringArray, NONE, withoutKeys, type JsonObject } from "../../util/json";
import { LIMITS } from "../../util/limits";
import { abbreviate, quote } from "../../util/text";
import type { CallFacts, CallConstraints, CallEvaluation, PlannedTool, PlanResult, CallDecision } from "../engine";
import { takesText } from "./describe";
import type { Reason } from "../policy/terms";
import { say } from "../policy/wording";
import { propertiesOf } from "../tools/parameters";
import type { SchemaCheck } from "../tools/schema-check";
import { spelt } from "../tools/spellings";
import type { ToolSpec } from "../tools/tool-spec";
import type { Caller } from "../step/types";
import { BadArguments, KnownKeys, readArguments, withOwnNames } from "./arguments";
import type { Entry } from "./entries";
import { Gate, GATE_CODES, type Call, type Resolution } from "./resolve";

/** A rule's message may quote an argument. */
const LONGEST_MESSAGE = 4_000;

export interface ToolCall extends Call {
  /** An object, or JSON text as a model writes it. For a custom tool, its text. */
  readonly arguments?: unknown;
  /** Keys of the tools that have run, beside those in the step. */
  readonly calledTools?: readonly string[];
}

export const DENIAL_CODES = [...GATE_CODES, "invalid_arguments", "refused"] as const;
export type DenialCode = (typeof DENIAL_CODES)[number];

/** `reason` is for people. The model gets only `message`. */
export type Verdict =
  | {
      readonly decision: "allow" | "ask";
      readonly entry: Entry;
      /** Run the tool with these, and no others. */
      readonly arguments: Record<string, unknown>;
      /** With `ask`: the rule that wants approval. */
      readonly reason?: Reason;
      /** With `ask`: that rule's words for the model if approval is not given, where it has some. */
      readonly message?: string;
    }
  | { readonly decision: "deny"; readonly code: DenialCode; readonly message: string; readonly reason?: Reason };

/** A call that has got as far as the call rules. */
interface Admitted extends CallFacts {
  readonly entry: Entry;
  readonly index: number;
}

export interface Decided {
  readonly verdict: Verdict;
  /** Set if the call got as far as the call rules. */
  readonly judged?: Pick<Admitted, "entry" | "index"> & Pick<CallEvaluation, "steps">;
}

export interface Resolved {
  readonly resolution: Resolution;
  /** The rule that denied the tool, or the first that could stop the call. */
  readonly reason?: Reason;
}

interface Terms extends CallConstraints {
  readonly keys: KnownKeys;
  /** Omitted and bound. */
  readonly dropped: readonly string[];
}

/** As the model is told of it. */
export const nameOf = ({ namespace, name }: Call): string => quote(spelt(namespace, name));

/** Decides the calls to one plan's tools: the gate, then the arguments, then the call rules. */
export class Authorizer {
  readonly #gate: Gate;
  readonly #terms = new Map<string, Terms>();

  constructor(
    private readonly result: PlanResult,
    entries: readonly Entry[],
    private readonly schemaCheck: (spec: ToolSpec) => SchemaCheck,
  ) {
    this.#gate = new Gate(result, entries);
  }

  #termsOf(index: number, caller: Caller = "model"): Terms {
    return getOrInsert(this.#terms, `${index} ${caller}`, () => {
      const terms = this.result.calls.constraints(index, caller);
      const omitted = this.result.tools[index]!.patch?.omitParameters ?? [];
      return {
        ...terms,
        keys: new KnownKeys(terms.parameters, terms.paths),
        dropped: [...omitted, ...Object.keys(terms.bound)],
      };
    });
  }

  /** Passes only what could be allowed with no look at the arguments. */
  resolve(call: Call): Resolved {
    const passage = this.#gate.pass(call);
    if (!passage.ok)
      return { resolution: { ok: false, code: passage.code, message: passage.message }, reason: passage.reason };
    const { isJudged, bound } = this.#termsOf(passage.index, call.caller);
    const isRenamed = this.result.tools[passage.index]!.spec!.renames !== undefined;
    if (!isJudged && !isRenamed && Object.keys(bound).length === 0)
      return { resolution: { ok: true, entry: passage.entry } };
    const message = say(this.result.wording.needsAuthorize, { name: nameOf(call) });
    const [first] = isJudged ? this.result.calls.rules(passage.index) : [];
    const reason = first && { rule: first.rule, text: first.description };
    return { resolution: { ok: false, code: "needs_authorize", message }, reason };
  }

  async decide(call: ToolCall): Promise<Decided> {
    const admitted = this.#admit(call);
    if ("decision" in admitted) return { verdict: admitted };
    const { entry, index } = admitted;
    const { outcome: ruling, steps } = await this.result.calls.judge(index, admitted);
    return { verdict: this.#verdict(ruling, admitted, call), judged: { entry, index, steps } };
  }

  /** All that comes before the call rules. */
  #admit(call: ToolCall): Admitted | Verdict {
    const passage = this.#gate.pass(call);
    const { caller = "model", calledTools = NONE } = call;
    if (!isStringArray(calledTools) || calledTools.length > LIMITS.tools)
      throw new SpecplanError("invalid_call", `"calledTools" is a list of at most ${LIMITS.tools} keys of tools.`);
    if (!passage.ok) {
      const { code, message, reason } = passage;
      return { decision: "deny", code, message, ...(reason && { reason }) };
    }
    const { entry, index } = passage;
    try {
      return { entry, index, caller, calledTools, arguments: this.#finalArguments(call.arguments, index, caller) };
    } catch (error) {
      if (!(error instanceof BadArguments)) throw error;
      const message = say(this.result.wording.badArguments, { name: nameOf(call), problems: error.message });
      return { decision: "deny", code: "invalid_arguments", message };
    }
  }

  #finalArguments(given: unknown, index: number, caller: Caller): JsonObject {
    const { wording, tools } = this.result;
    const tool = tools[index]!;
    const { keys, dropped, bound } = this.#termsOf(index, caller);
    const { renames } = tool.spec!;
    const { value: sent, bytes } = readArguments(this.#wrapped(given, tool, caller), wording);
    const value = renames ? withOwnNames(sent, renames, wording) : sent;
    // Code and the host go by the tool's own names.
    const shown = (name: string): string =>
      (caller === "model" && [...(renames ?? [])].find(([, own]) => own === name)?.[0]) || name;
    keys.check(value, wording);
    const rest = dropped.length > 0 ? withoutKeys(value, dropped) : value;
    const problems = this.schemaCheck(tool.spec!).problems(rest, bytes, shown) ?? [wording.unchecked];
    if (problems.length > 0) throw new BadArguments(problems.join(" "));
    return dropped.length > 0 ? { ...rest, ...(JSON.parse(JSON.stringify(bound)) as JsonObject) } : rest;
  }

  /** False if the tool's schema does not compile. */
  hasCheck(index: number): boolean {
    return this.schemaCheck(this.result.tools[index]!.spec!).compiles;
  }

  /** A custom tool's text, under the name that it has where the tool is sent as a function. */
  #wrapped(given: unknown, tool: PlannedTool, caller: Caller): unknown {
    const isText = caller === "code" ? tool.grammar !== undefined : takesText(tool, this.result);
    return isText && typeof given === "string"
      ? { [Object.keys(propertiesOf(tool.parameters))[0] ?? "input"]: given }
      : given;
  }

  #verdict(ruling: CallDecision | undefined, { entry, arguments: final }: Admitted, call: Call): Verdict {
    if (!ruling) return { decision: "allow", entry, arguments: final };
    const { decision, reason } = ruling;
    const message = ruling.message && abbreviate(ruling.message, LONGEST_MESSAGE);
    if (decision === "ask") return { decision, entry, arguments: final, reason, ...(message && { message }) };
    return {
      decision,
      code: "refused",
      message: message || say(this.result.wording.refused, { name: nameOf(call) }),
      reason,
    };
  }
}
