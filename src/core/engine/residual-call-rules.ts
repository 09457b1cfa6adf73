// Planning ends by partially evaluating the call rules and the result rules. Arguments, history and results are not
// known yet, so each tool keeps the rules that could still match. These are the tool's residual rules.
import groupBy from "lodash/groupBy";
import once from "lodash/once";
import { getOrInsert } from "../../util/caches";
import { NONE, own } from "../../util/json";
import type { Rule } from "../policy/model";
import { isSwitchedOn } from "../policy/toggles";
import type { Caller } from "../step/types";
import type { CompiledPolicy } from "./compiled-policy";
import type { PlanDraft } from "./draft";
import type { OfferedTool } from "./tools/offered-tool";
import type { Partition } from "./tools/partition";

export interface ToolRules {
  readonly call: readonly Rule[];
  readonly result: readonly Rule[];
}

const NO_RULES: ToolRules = { call: NONE, result: NONE };

export class ResidualCallRules {
  /** By caller and tool. A caller that no rule tells apart gets the model's rules. */
  readonly #byCaller = new Map<Caller, Map<OfferedTool, ToolRules>>();
  readonly #byTool = new Map<OfferedTool, readonly Rule[]>();
  readonly #toolsByKey = once(() => groupBy(this.draft.registry.offered, ({ names }) => names.key));
  /** A refused tool is not partially evaluated. It can still have a result, of a call that started before. */
  readonly #ofRefusedTool = once(() => this.#split(this.compiled.calls.rules));

  constructor(
    private readonly draft: PlanDraft,
    private readonly compiled: CompiledPolicy,
  ) {}

  /** Finds the residual rules of each tool and caller. Call this after the last planning phase. */
  async find(): Promise<void> {
    const { facts, registry } = this.draft;
    for (const caller of this.compiled.callers) {
      facts.toolContext.caller = caller;
      this.#byCaller.set(caller, await this.evaluate(registry.partition));
    }
    facts.toolContext.caller = "model";
  }

  /** The residual rules of these tools, for the model. A tool with no rule is left out. */
  async evaluate(tools: Partition): Promise<Map<OfferedTool, ToolRules>> {
    const { policy, facts } = this.draft;
    const { evaluator, partialCalls } = this.compiled;
    const byTool = new Map<OfferedTool, ToolRules>();
    for (const [{ members }, possible] of await evaluator.evaluatePhase(partialCalls, tools, facts)) {
      const rules = this.#split(possible.map(({ rule }) => policy.rules.get(rule.name)!));
      for (const tool of members as OfferedTool[]) byTool.set(tool, rules);
    }
    return byTool;
  }

  #split(all: readonly Rule[]): ToolRules {
    const rules = all.filter((rule) => isSwitchedOn(rule, this.draft.toggles));
    const { resultRules } = this.compiled;
    return { call: rules.filter((rule) => !resultRules.has(rule)), result: rules.filter((r) => resultRules.has(r)) };
  }

  /** Each tool that has residual rules for the model. */
  get ofModel(): ReadonlyMap<OfferedTool, ToolRules> {
    return this.#byCaller.get("model")!;
  }

  of(tool: OfferedTool, caller: Caller): ToolRules {
    if (!tool.isAlive) return this.#ofRefusedTool();
    return (this.#byCaller.get(caller) ?? this.ofModel).get(tool) ?? NO_RULES;
  }

  /** The call rules and result rules that could fire for the tool, with any caller. */
  allOf(tool: OfferedTool): readonly Rule[] {
    return getOrInsert(this.#byTool, tool, () => {
      const ofCallers = this.compiled.callers.map((caller) => this.of(tool, caller));
      return [...new Set([...ofCallers.flatMap(({ call }) => call), ...ofCallers.flatMap(({ result }) => result)])];
    });
  }

  toolsWithKey(key: string): readonly OfferedTool[] {
    return own(this.#toolsByKey(), key) ?? NONE;
  }

  /** The rules that could fire for a tool with this key. For a tool that the plan lacks, that is every rule. */
  allOfKey(key: string): readonly Rule[] {
    const tools = this.toolsWithKey(key);
    return tools.length > 0 ? tools.flatMap((tool) => this.allOf(tool)) : this.compiled.calls.rules;
  }
}
