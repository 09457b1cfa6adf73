// As `engine/run.ts`, but on unknowns: it follows each tool that a pack defines, and any tool of each source.
import type { Rule } from "../../../core/policy/model";
import { isRegistration } from "../../../core/policy/phases";
import type { PolicySnapshot } from "../../../core/policy/snapshot";
import { all, any, not, type Bool } from "../logic/formula";
import { Calls } from "./calls";
import { Draft, type Firing, type Options } from "./draft";
import { Facts, STEP } from "./facts";
import type { Inputs } from "./inputs";
import { Intake } from "./intake";
import { runPhase } from "./phase";
import type { Tool } from "./tool";

/** What a release makes of every step. */
export class Run {
  readonly draft: Draft;
  readonly facts: Facts;
  readonly calls: Calls;

  constructor(release: PolicySnapshot, inputs: Inputs, options: Options = {}) {
    const draft = (this.draft = new Draft(release, inputs, options));
    const facts = (this.facts = new Facts(draft));
    const servers = inputs.tools
      .filter(({ source }) => source === "mcp")
      .map((supplier) => ({ id: supplier.id, exists: supplier.serverExists, supplier }));
    facts.readStep(servers);
    const intake = new Intake(facts);
    for (const phase of draft.policy.phases) {
      if (isRegistration(phase) || phase.scope === "call") continue;
      runPhase(phase, phase.scope === "step" ? [STEP] : phase.scope === "server" ? servers : draft.tools, facts);
      if (draft.waiting.length > 0) intake.admit(draft.waiting.splice(0), phase);
    }
    this.calls = new Calls(facts);
  }

  /** The tools that a claim is about, an MCP tool first. The other followed ones are their company. */
  get subjects(): Tool[] {
    const { tools } = this.draft;
    const supplied = tools.filter(({ origin }) => origin.supplied?.rank === 0);
    return [
      ...supplied.filter(({ supplier }) => supplier),
      ...tools.filter(({ origin }) => origin.defined),
      ...supplied.filter(({ supplier }) => !supplier),
    ];
  }

  /** What holds in every step. Ask for it after all that reads facts. */
  get givens(): Bool {
    return all(this.draft.givens);
  }

  /** The step is valid, and no followed tool makes its plan fail. */
  get succeeds(): Bool {
    return not(any(this.draft.failures.map(({ when }) => when)));
  }

  firings(rule: Rule): readonly Firing[] {
    return this.draft.firings.get(rule) ?? [];
  }
}
