// Evaluates some rules for one call, or for its result. It first reads what those rules need from the history.
//
// Part of the history may be *in doubt*: a tool that may have run, or a label that may apply. A comparison whose
// outcome depends on that part is unknown, so it can make a rule fire, and never keeps a rule from firing.
import union from "lodash/union";
import { NONE } from "../../util/json";
import { actionOf } from "../actions/action";
import type { ActionDefinition } from "../actions/types";
import {
  ACTION_ROOT,
  ARGUMENTS_ROOT,
  CALLED_TOOLS_ROOT,
  CONVERSATION_ROOT,
  WORKSPACE_ROOT,
} from "../policy/fact-declaration";
import { readsLabels } from "../policy/facts";
import { leavesOf, withInputs, type Fact, type Leaf, type Rule } from "../policy/model";
import type { Value } from "../policy/terms";
import { needsStore, type CompiledPolicy } from "./compiled-policy";
import type { PlanDraft } from "./draft";
import { evaluate, partiallyEvaluate, type ConditionResult } from "./evaluate/conditions";
import { CallCells, unknownBecause, type HistoryValue } from "./history/cells";
import { labelOf } from "./history/tracked-facts";
import type { AddedLabel, CellAddress, HistoryAnswer } from "./history/types";
import type { ResidualCallRules } from "./residual-call-rules";
import type { CallFacts } from "./result";
import type { CallInProgress, OfferedTool } from "./tools/offered-tool";
import { actionDefinitionOf } from "./tools/tool-action";

/** What the history has said about one call. */
interface KnownHistory extends Pick<CallInProgress, "stored" | "userWords"> {
  /** Undefined if the labels are unknown. */
  readonly labels?: readonly string[];
  readonly labelsInDoubt?: readonly string[];
}

export interface EvaluatedCall {
  /** The tool, with the call's facts. */
  readonly target: OfferedTool;
  /** The target that a rule's outcome came from. It differs from `target` only in its action. */
  readonly targetOf: (rule: Rule) => OfferedTool;
  /** One result for each rule. */
  readonly results: readonly ConditionResult[];
  readonly labels: readonly AddedLabel[];
  /** True if the rules have read the history, so that a later history may change their outcome. */
  readonly hasReadHistory: boolean;
  /** Whether the rule's outcome depends on calls that the history has lost. */
  dependsOnLostCalls(rule: Rule): boolean;
}

export class CallEvaluator {
  constructor(
    private readonly draft: PlanDraft,
    private readonly compiled: CompiledPolicy,
    private readonly residual: ResidualCallRules,
  ) {}

  /**
   * The tool as the target of a call's rules. Without `known`, all that the store keeps is unknown.
   *
   * @param lock If given, the action is the one that this locked rule's own stack gives.
   */
  targetOf(
    tool: OfferedTool,
    call: CallFacts,
    { labels, stored, userWords }: KnownHistory = {},
    lock?: Rule,
  ): OfferedTool {
    const data = {
      [ARGUMENTS_ROOT]: call.arguments,
      ...(this.compiled.readsAction && { [ACTION_ROOT]: this.#actionOf(actionDefinitionOf(tool, lock), call) }),
      ...(call.calledTools.length > 0 && { [CALLED_TOOLS_ROOT]: this.#calledTools(call) }),
      ...(labels && { [CONVERSATION_ROOT]: { labels } }),
    };
    return tool.inCall({ caller: call.caller, data, result: call.result, stored, userWords, values: new Map() });
  }

  /** Without a definition, the action is not an object, which makes each of its facts unknown. */
  #actionOf(definition: ActionDefinition | undefined, { arguments: args, files }: CallFacts): unknown {
    return definition ? actionOf(definition, args, this.draft.context.data[WORKSPACE_ROOT] ?? {}, files) : false;
  }

  cellsOf(target: OfferedTool): CallCells {
    return new CallCells(target.names.key, (fact) => this.draft.facts.read(fact, target));
  }

  /** The tools that have run, or may have. */
  possibleTools(call: CallFacts): readonly string[] {
    return union(this.#calledTools(call), call.unconfirmedTools);
  }

  #calledTools({ calledTools }: CallFacts): readonly string[] {
    return union((this.draft.context.data[CALLED_TOOLS_ROOT] ?? NONE) as readonly string[], calledTools);
  }

  async evaluate(tool: OfferedTool, rules: readonly Rule[], call: CallFacts): Promise<EvaluatedCall> {
    const needed = call.history ? this.compiled.historyReadBy(rules) : NONE;
    const known = needed.length > 0 ? await this.#readHistory(tool, needed, call) : {};
    const target = this.targetOf(tool, call, known);
    const hasDoubts = call.unconfirmedTools?.length || known.labelsInDoubt?.length;
    const inDoubt = hasDoubts ? await this.#leavesInDoubt(rules, tool, call, known) : undefined;
    const results = await this.evaluateOn(target, rules, inDoubt);

    // A later layer may classify a tool in its own way. A lock then judges the call both ways, and fires on either.
    const targets = new Map<Rule, OfferedTool>();
    for (const lock of this.compiled.locksOnActions) {
      const at = rules.indexOf(lock);
      if (at < 0 || results[at]!.holds || actionDefinitionOf(tool, lock) === actionDefinitionOf(tool)) continue;
      const ofLock = this.targetOf(tool, call, known, lock);
      const doubts = hasDoubts ? await this.#leavesInDoubt([lock], tool, call, known, lock) : undefined;
      const [result] = await this.evaluateOn(ofLock, [lock], doubts);
      if (!result!.holds) continue;
      results[at] = result!;
      targets.set(lock, ofLock);
    }

    const labelling = rules.filter((rule, at) => results[at]!.holds && labelOf(rule) !== undefined);
    const opposites = labelling.map((rule) => this.compiled.oppositeOf(rule));
    const mayFail = opposites.length > 0 ? await this.evaluateOn(target, opposites, inDoubt) : NONE;
    return {
      target,
      targetOf: (rule) => targets.get(rule) ?? target,
      results,
      labels: labelling.map((rule, at) => ({ name: labelOf(rule)!, isCertain: !mayFail[at]!.holds })),
      hasReadHistory: needed.length > 0,
      dependsOnLostCalls: (rule) =>
        !!call.unconfirmedTools?.length &&
        (leavesOf(rule.judged).some((leaf) => inDoubt!.has(leaf)) ||
          this.compiled.historyReadBy([rule]).some((fact) => known.stored?.get(fact)?.isLost)),
    };
  }

  async readAll(tool: OfferedTool, call: CallFacts, facts: readonly Fact[]): Promise<Map<Fact, Value>> {
    const needed = call.history ? [...withInputs(facts)].filter(needsStore) : NONE;
    const target = this.targetOf(tool, call, needed.length > 0 ? await this.#readHistory(tool, needed, call) : {});
    return new Map(facts.map((fact) => [fact, this.draft.facts.read(fact, target)]));
  }

  /** @param inDoubt Comparisons with an unknown outcome, which help their rules to fire. */
  evaluateOn(target: OfferedTool, rules: readonly Rule[], inDoubt?: ReadonlySet<Leaf>): Promise<ConditionResult[]> {
    const { evaluator, evaluatedPerCall } = this.compiled;
    const { facts } = this.draft;
    if (!inDoubt?.size) return evaluator.evaluateRules(evaluatedPerCall, rules, target, facts);
    const conditions = rules.map(({ judged }) => partiallyEvaluate(judged, (leaf) => inDoubt.has(leaf)));
    return evaluate(conditions, (fact) => facts.read(fact, target));
  }

  async #readHistory(tool: OfferedTool, needed: readonly Fact[], call: CallFacts): Promise<KnownHistory> {
    const cells = this.cellsOf(this.targetOf(tool, call));
    const stored = new Map<Fact, HistoryValue>();
    const addresses = new Map<Fact, CellAddress>();
    for (const fact of needed.filter(({ history }) => history)) {
      const address = cells.addressOf(fact.history!);
      if ("missing" in address) stored.set(fact, unknownBecause(`${address.missing.name} has no value`));
      else addresses.set(fact, address);
    }
    const answer = await call.history!.read({
      cells: [...addresses.values()],
      labels: needed.some(readsLabels) ? [...this.compiled.tracked.labels.values()] : NONE,
      needsUserWords: needed.some(({ notFrom }) => notFrom?.user),
    });
    const lostTools = this.possibleTools(call).filter((key) => !answer.recordedTools.has(key));
    [...addresses.keys()].forEach((fact, at) =>
      stored.set(fact, cells.valueOf(fact, answer.cells[at]!, lostTools, call.result !== undefined)),
    );
    const ofLabels = needed.some(readsLabels) && this.#labelsIn(answer, lostTools);
    return { stored, userWords: answer.userWords, ...ofLabels };
  }

  /** A label is in doubt if it was added in doubt, or if a call that it has missed could have added it. */
  #labelsIn(answer: HistoryAnswer, lostTools: readonly string[]): KnownHistory {
    const namesOf = (isCertain: boolean): string[] =>
      answer.labels.flatMap((label) => (label.isCertain === isCertain ? label.name : []));
    const missed = [...this.compiled.tracked.labels].flatMap(([name, { id }]) => {
      const tools = answer.untrackedLabels.includes(id) ? [...answer.recordedTools, ...lostTools] : lostTools;
      return tools.some((key) => this.residual.allOfKey(key).some((rule) => labelOf(rule) === name)) ? name : [];
    });
    const labels = namesOf(true);
    return { labels, labelsInDoubt: union(namesOf(false), missed).filter((name) => !labels.includes(name)) };
  }

  /** The comparisons whose outcome depends on the part of the history that is in doubt. */
  async #leavesInDoubt(
    rules: readonly Rule[],
    tool: OfferedTool,
    call: CallFacts,
    known: KnownHistory,
    lock?: Rule,
  ): Promise<Set<Leaf>> {
    const opposites = rules.flatMap((rule) => (labelOf(rule) === undefined ? [] : this.compiled.oppositeOf(rule)));
    const leaves = [...rules, ...opposites].flatMap(({ judged }) => leavesOf(judged));
    const labels = known.labels && union(known.labels, known.labelsInDoubt);
    const targets = [
      this.targetOf(tool, call, known, lock),
      this.targetOf(tool, { ...call, calledTools: this.possibleTools(call) }, { ...known, labels }, lock),
    ];
    const [without, withAll] = await Promise.all(
      targets.map((target) => evaluate(leaves, (fact): Value => this.draft.facts.read(fact, target))),
    );
    return new Set(leaves.filter((_, at) => without![at]!.holds !== withAll![at]!.holds));
  }
}
