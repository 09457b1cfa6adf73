// The warnings of `check` about the parameters of `redact` and `withhold`.
import isEqual from "lodash/isEqual";
import { isOfWholeResult, RESULT_ROOT } from "../../core/policy/fact-declaration";
import type { Fact, Invariant, Policy, Rule } from "../../core/policy/model";
import { within } from "../../core/policy/report";
import { Redactor } from "../../core/redaction/redactor";
import type { Diagnostic } from "../../util/diagnostics";
import { suggest } from "../../util/suggest";
import { quote } from "../../util/text";
import { textsIn, type WrittenText } from "../prove/written-values";
import { outputSchemasOf, type CatalogTool } from "./catalog-tools";
import { patternSyntaxWarning } from "./pattern-checks";
import { warning } from "./warnings";

/** The strings of a parameter of `redact`, unless the parameter depends on facts. */
function redactTexts({ event, place }: Rule, key: string): WrittenText[] {
  const isLiteral = event.type === "redact" && !event.expressions.has(key);
  return isLiteral ? textsIn(event.params[key], within(place, "event", "params", key)) : [];
}

export const fieldsOf = (owner: Rule | Invariant): WrittenText[] =>
  "event" in owner ? redactTexts(owner, "fields") : [];

/** Warns of each of a rule's `fields` that no result of these tools has, if their output schemas declare every key. */
export function unmatchedFields(owner: Rule | Invariant, tools: readonly CatalogTool[]): Diagnostic[] {
  const fields = fieldsOf(owner);
  const ofTools = fields.length > 0 ? outputSchemasOf(tools)?.map(({ nestedKeys }) => nestedKeys) : undefined;
  if (!ofTools || ofTools.includes(undefined)) return [];
  const keys = ofTools.flatMap((each) => each!);
  // The redactor decides which spellings of a key a field covers.
  const sample = Object.fromEntries(keys.map((key) => [key, "value"]));
  return fields
    .filter(({ text }) => isEqual(new Redactor([{ fields: [text] }]).json(sample), sample))
    .map((field) => {
      const message = `No tool that ${quote(owner.name)} can match has the key ${quote(field.text)} in its output schema.`;
      const lastKey = field.text.split(".").at(-1)!;
      return warning(field, { message, suggestion: keys.includes(lastKey) ? lastKey : suggest(field.text, keys) });
    });
}

/** True if the fact's value is a part of some result, and not only a count or a flag. */
function holdsResultData(fact: Fact): boolean {
  const { from = [], read, type } = fact.history?.value ?? fact;
  if (read === "count" || read === "present") return false;
  return from.some((path) => path[0] === RESULT_ROOT && !(isOfWholeResult(path) && type === "boolean"));
}

function quotedResult({ event, place }: Rule): Diagnostic[] {
  const quoted = event.type === "withhold" ? event.reads.find(holdsResultData) : undefined;
  if (!quoted) return [];
  const message = `This message gives the model ${quoted.name}, which is data from a result, though the rule withholds the result.`;
  return [warning(within(place, "event", "params", "message"), { code: "quotes_result", message })];
}

/** The warnings that need no catalog. */
export function resultEventWarnings({ rules }: Policy): Diagnostic[] {
  return [...rules.values()]
    .filter(({ place }) => !place.layer.shipped)
    .flatMap((rule) => [
      ...quotedResult(rule),
      ...redactTexts(rule, "pattern").flatMap((text) => patternSyntaxWarning({ ...text, syntax: "regex" }) ?? []),
    ]);
}
