// The warnings of `check` that need the solver: `never_fires` and `broad_deny`.
import { EVENTS } from "../../core/policy/events";
import { ARGUMENTS_ROOT } from "../../core/policy/fact-declaration";
import { valueIfAbsent } from "../../core/policy/facts";
import { factsReadBy, leavesOf, type Leaf, type SourceLocation, type Policy, type Rule } from "../../core/policy/model";
import type { ToolKind } from "../../core/policy/terms";
import type { Diagnostic, DiagnosticCode } from "../../util/diagnostics";
import type { JsonPath } from "../../util/json";
import { quote } from "../../util/text";
import { FiringAnalysis } from "../prove/firing";
import { isSolverInstalled, SOLVER_MISSING } from "../prove/logic/z3-package";
import { isGlob, isNameFact, literalsOf } from "./name-checks";
import { validPart } from "./valid-part";

/** The separator that every value of these facts contains. */
const NAME_FORMS: Readonly<Record<string, RegExp>> = { "tool.id": /\./, "tool.key": /[./]/ };

const TOOL_KIND_NAMES: Partial<Record<ToolKind, string>> = { webSearch: "hosted web search", custom: "a custom tool" };

function warning({ document, path }: SourceLocation, at: JsonPath, code: DiagnosticCode, message: string): Diagnostic {
  return document.diagnose({ code, path: [...path, ...at], atKey: true, message }, "warning");
}

async function whyNeverFires(rule: Rule, policy: Policy, analysis: FiringAnalysis): Promise<string> {
  const isMisshapen = (leaf: Leaf): boolean =>
    !isGlob(leaf) && literalsOf(leaf).some((name) => NAME_FORMS[leaf.fact.name]?.test(name as string) === false);
  if (leavesOf(rule.condition).some(isMisshapen))
    return 'an id is "namespace.name" ("functions.name" for a plain tool), and an MCP tool\'s key is "server/name"';
  const written = new Set([...policy.rules.values()].map(({ event }) => event.writes));
  const unset = factsReadBy(rule).find((fact) => fact.origin === "derived" && !written.has(fact));
  if (unset) return `no rule changes "${unset.name}" from its default`;
  if (!(await analysis.isConsistent(rule.condition))) return "its conditions cannot all hold at once";
  const { scope } = policy.phases.find(({ name }) => name === rule.phase)!;
  return `no ${scope === "step" || scope === "server" ? scope : "tool"} in the phase "${rule.phase}" can meet its conditions`;
}

/** Warns of event parameters that apply only to a kind of tool for which the rule can never fire. */
async function ineffectiveParameters(rule: Rule, analysis: FiringAnalysis): Promise<Diagnostic[]> {
  const found: Diagnostic[] = [];
  for (const [key, { onlyFor }] of Object.entries(EVENTS[rule.event.type].params)) {
    if (!onlyFor || !(key in rule.event.params) || (await analysis.canFire(rule, onlyFor))) continue;
    const message = `${quote(key)} does nothing here: it is for ${TOOL_KIND_NAMES[onlyFor]}, and ${quote(rule.name)} can never fire for that.`;
    found.push(warning(rule.place, ["event", "params", key], "never_fires", message));
  }
  return found;
}

/** Warns if a deny rule can match generated tools, such as `tool_search`, without naming them. */
async function broadDeny(rule: Rule, policy: Policy, analysis: FiringAnalysis): Promise<Diagnostic[]> {
  // A call to a generated tool does not have the optional arguments that the rule reads.
  const optional = factsReadBy(rule).flatMap((fact) =>
    (valueIfAbsent(fact) === undefined ? [] : (fact.from ?? [])).flatMap(([root, key]) =>
      root === ARGUMENTS_ROOT && typeof key === "string" ? key : [],
    ),
  );
  const taken: string[] = [];
  for (const { id, name, body } of policy.tools.values()) {
    const names = (leaf: Leaf): boolean =>
      leaf.fact.name === "tool.generated" ||
      (isNameFact(leaf.fact) && literalsOf(leaf).some((literal) => literal === name || literal === id));
    if (body.generated && !leavesOf(rule.condition).some(names) && (await analysis.canFireWithout(rule, id, optional)))
      taken.push(name);
  }
  const advice =
    'Add { "fact": "tool.generated", "operator": "equal", "value": false }, or name them if that is meant.';
  const message = `The rule ${quote(rule.name)} also denies ${taken.join(", ")}, which the model needs to reach other tools. ${advice}`;
  return taken.length > 0 ? [warning(rule.conditionPlace, [], "broad_deny", message)] : [];
}

/**
 * Checks the author's own rules and invariants. A shipped rule is not checked, since it may be there for another pack.
 *
 * @returns `skipped` in place of warnings, if there is something to check and the solver is not installed.
 */
export async function solverWarnings(
  whole: Policy,
  errors: readonly Diagnostic[],
): Promise<{ warnings: Diagnostic[]; skipped?: string }> {
  const policy = errors.length > 0 ? validPart(whole, errors) : whole;
  if (!policy) return { warnings: [] };
  const rules = [...policy.rules.values()].filter(({ place }) => !place.layer.shipped);
  const invariants = policy.invariants.filter(({ place }) => !place.layer.shipped);
  if (rules.length + invariants.length === 0) return { warnings: [] };
  if (!isSolverInstalled())
    return { warnings: [], skipped: `Skipped the never_fires and broad_deny checks. ${SOLVER_MISSING}` };
  return FiringAnalysis.of(policy, async (analysis) => {
    const found: Diagnostic[] = [];
    for (const rule of rules) {
      if (await analysis.canFire(rule)) {
        const { events } = policy.phases.find(({ name }) => name === rule.phase)!;
        const isOwnDeny = whole.rules.get(rule.name)!.event.type === "deny" && events.includes("deny");
        found.push(
          ...(await ineffectiveParameters(rule, analysis)),
          ...(isOwnDeny ? await broadDeny(rule, policy, analysis) : []),
        );
      } else {
        const message = `The rule ${quote(rule.name)} can never fire: ${await whyNeverFires(rule, policy, analysis)}.`;
        found.push(warning(rule.conditionPlace, [], "never_fires", message));
      }
    }
    for (const invariant of invariants) {
      const message = await analysis.whyVacuous(invariant);
      if (message) found.push(warning(invariant.conditionPlace, [], "never_fires", message));
    }
    return { warnings: found };
  });
}
