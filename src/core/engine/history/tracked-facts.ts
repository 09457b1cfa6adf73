// Lists what a policy needs the store to keep: its history facts and its labels.
import uniqBy from "lodash/uniqBy";
import { matchesAny } from "../../../util/glob";
import { isTotal } from "../../policy/history-facts";
import type { Fact, HistoryDefinition, Policy, Rule } from "../../policy/model";
import type { Tracker } from "./types";

export const trackerOf = (definition: HistoryDefinition): Tracker => ({
  id: definition.id,
  calls: definition.calls,
  readsResults: !isTotal(definition),
});

/** The label that a rule adds, if it adds one. */
export const labelOf = ({ event }: Rule): string | undefined =>
  event.type === "label" ? (event.params.name as string) : undefined;

/** A fact is tracked even while no rule reads it, so that a rule which is added or switched on later finds its data. */
export class TrackedFacts {
  readonly facts: readonly Fact[];
  /** The tracker of each label, by the label's name. */
  readonly labels: ReadonlyMap<string, Tracker>;
  /** True if a call adds nothing to the history but its tool's key. */
  readonly isEmpty: boolean;
  /** Two facts with equal definitions share their cells, which a call must add to only once. */
  readonly #definitions: readonly HistoryDefinition[];

  constructor(policy: Policy) {
    this.facts = [...policy.facts.values()].filter(({ history }) => history);
    this.#definitions = uniqBy(
      this.facts.map(({ history }) => history!),
      "id",
    );
    const names = [...policy.rules.values()].flatMap((rule) => labelOf(rule) ?? []);
    this.labels = new Map(names.map((name) => [name, { id: `label ${name}`, calls: ["*"], readsResults: true }]));
    this.isEmpty = this.facts.length + this.labels.size === 0;
  }

  /** The definitions that read the calls to this tool. */
  definitionsFor(toolKey: string): HistoryDefinition[] {
    return this.#definitions.filter(({ calls }) => matchesAny(toolKey, calls));
  }

  trackersFor(toolKey: string): Tracker[] {
    return [...this.definitionsFor(toolKey).map(trackerOf), ...this.labels.values()];
  }
}
