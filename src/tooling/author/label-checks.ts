// The warnings of `check` about labels whose names differ between the rules that add them and those that read them.
import { readsLabels } from "../../core/policy/facts";
import type { Policy } from "../../core/policy/model";
import { within } from "../../core/policy/report";
import type { Diagnostic } from "../../util/diagnostics";
import type { JsonDocument } from "../../util/document";
import { suggest } from "../../util/suggest";
import { quote } from "../../util/text";
import { allComparedTexts, textsIn } from "../prove/written-values";
import { matchesName } from "./name-checks";
import { warning } from "./warnings";

export function labelWarnings(policy: Policy, toggles: readonly JsonDocument[]): Diagnostic[] {
  const added = [...policy.rules.values()].flatMap(({ event, place }) =>
    event.type === "label" ? textsIn(event.params.name, within(place, "event", "params", "name")) : [],
  );
  const names = added.map(({ text }) => text);
  // A comparison with the empty string tests whether there is any label.
  const read = allComparedTexts(policy, toggles).filter(({ fact, text }) => readsLabels(fact) && text !== "");
  const neverAdded = read.filter((compared) => !names.some((name) => matchesName(compared, name)));
  const inUse = names.filter((name) => read.some((compared) => matchesName(compared, name)));
  return [
    ...neverAdded.map((compared) => {
      const which = compared.syntax === "literal" ? "the label" : "a label that matches";
      const message = `No rule adds ${which} ${quote(compared.text)}.`;
      return warning(compared, { message, suggestion: suggest(compared.text, names) });
    }),
    // A label may be meant for a later layer, so it gets a warning only if it looks like a typo.
    ...added.flatMap((label) => {
      const suggestion = inUse.includes(label.text) ? undefined : suggest(label.text, inUse);
      return suggestion ? warning(label, { message: `No rule reads the label ${quote(label.text)}.`, suggestion }) : [];
    }),
  ];
}
