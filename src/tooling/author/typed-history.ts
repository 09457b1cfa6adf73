// Turns the names that an author types as `calledTools` or `loadedTools` into keys, and reports the names of no tool.
import once from "lodash/once";
import { policyOf } from "../../runtime/planner/make-plan";
import type { Plan } from "../../runtime/planner/plan";
import { typedNameResolver } from "../../runtime/planner/typed-names";
import { isStringArray, type JsonObject } from "../../util/json";
import { didYouMean, suggest } from "../../util/suggest";
import { holdsToolKeys, keyMismatch } from "../prove/impossible-values";
import { allComparedTexts } from "../prove/written-values";
import { calledNames } from "./history-checks";
import { matchesName } from "./name-checks";

/** The keys of a step that list tools' keys. */
export const HISTORY_KEYS = ["calledTools", "loadedTools"] as const;

/** Resolves typed names against one plan, and collects the problems. */
export class TypedHistory {
  /** For each name that is ambiguous, or that cannot be a tool's. */
  readonly errors = new Set<string>();
  /** For each key that may be right, but that neither the step nor the policy knows. */
  readonly warnings = new Set<string>();
  readonly #resolver = once(() => typedNameResolver(this.plan.result));
  /** The names and patterns that the policy compares with keys. */
  readonly #mentioned = once(() => {
    const policy = policyOf(this.plan);
    return [...allComparedTexts(policy, []), ...calledNames(policy)].filter(({ fact }) => holdsToolKeys(fact));
  });

  constructor(readonly plan: Plan) {}

  /** The plan's step, with a key in place of each name in its history. */
  stepWithKeys(step: unknown): JsonObject {
    const resolved = { ...(step as JsonObject) };
    for (const key of HISTORY_KEYS) if (isStringArray(resolved[key])) resolved[key] = this.keysOf(resolved[key], key);
    return resolved;
  }

  /**
   * The key of each name. A name that does not resolve stays as it is.
   *
   * @param where Where the names were typed, for the messages.
   */
  keysOf(names: readonly string[], where: string): string[] {
    return names.map((name) => {
      const found = this.#resolver()(name);
      if (found.kind === "tool") return found.key;
      const isKey = found.kind === "elsewhere" && !keyMismatch(name, false, policyOf(this.plan));
      // A conversation can have used a server that this step does not list.
      if (isKey && this.#mentioned().some((text) => matchesName(text, name))) return name;
      const literals = this.#mentioned().flatMap(({ text, syntax }) => (syntax === "literal" ? text : []));
      const ofPolicy = found.suggestion || found.kind === "ambiguous" ? undefined : suggest(name, literals);
      const isTypo = !isKey || (found.suggestion ?? ofPolicy) !== undefined;
      (isTypo ? this.errors : this.warnings).add(`${where}: ${found.message}${didYouMean(ofPolicy)}`);
      return name;
    });
  }
}
