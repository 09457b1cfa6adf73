// Models core/engine/plan-engine.ts. It runs the phases once on symbolic inputs, tracking each tool that a pack defines
// and an arbitrary tool from each source.
import type { Rule } from "../../../core/policy/model";
import { isRegistration } from "../../../core/policy/phases";
import { runsPerCall } from "../../../core/policy/terms";
import type { PolicySnapshot } from "../../../core/policy/snapshot";
import { all, any, not, type Bool } from "../logic/formula";
import { SymbolicCallPhase } from "./call-phase";
import { SymbolicDraft, type RuleFiring, type RunOptions } from "./draft";
import { SymbolicFacts, STEP } from "./facts";
import type { SymbolicInputs } from "./inputs";
import { runPhase } from "./phase";
import { SymbolicRegistration } from "./registration";
import type { SymbolicTool } from "./tool";

/** The symbolic execution of one policy snapshot, which describes its plan for every step. */
export class SymbolicRun {
  readonly draft: SymbolicDraft;
  readonly facts: SymbolicFacts;
  readonly calls: SymbolicCallPhase;

  constructor(snapshot: PolicySnapshot, inputs: SymbolicInputs, options: RunOptions = {}) {
    const draft = (this.draft = new SymbolicDraft(snapshot, inputs, options));
    const facts = (this.facts = new SymbolicFacts(draft));
    const { servers } = inputs;
    facts.readStep(servers);
    const registration = new SymbolicRegistration(facts);
    for (const phase of draft.policy.phases) {
      if (isRegistration(phase) || runsPerCall(phase.scope)) continue;
      runPhase(phase, phase.scope === "step" ? [STEP] : phase.scope === "server" ? servers : draft.tools, facts);
      if (draft.waiting.length > 0) registration.register(draft.waiting.splice(0), phase);
    }
    this.calls = new SymbolicCallPhase(facts);
  }

  /**
   * The tools that invariants and diffs are checked on, the MCP tool first. Other tracked tools only influence these.
   */
  get subjects(): SymbolicTool[] {
    const { tools } = this.draft;
    const supplied = tools.filter(({ origin }) => origin.supplied?.rank === 0);
    return [
      ...supplied.filter(({ suppliedMcp }) => suppliedMcp),
      ...tools.filter(({ origin }) => origin.defined),
      ...supplied.filter(({ suppliedMcp }) => !suppliedMcp),
    ];
  }

  /** The constraints that hold in every step. Read this last, since reading a fact may add to them. */
  get axioms(): Bool {
    return all([...this.draft.axioms, ...this.draft.inputs.history.axioms]);
  }

  /** The step is valid, and no tracked tool makes the plan fail. */
  get succeeds(): Bool {
    return not(any(this.draft.failures.map(({ when }) => when)));
  }

  firings(rule: Rule): readonly RuleFiring[] {
    return this.draft.firings.get(rule) ?? [];
  }
}
