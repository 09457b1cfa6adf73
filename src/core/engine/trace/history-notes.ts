// Says how the value of a history fact, or of a fact with `notFrom`, came about.
import { quote } from "../../../util/text";
import { USER } from "../../policy/fact-declaration";
import { withInputs, type Fact } from "../../policy/model";
import type { TracedOrigins } from "../history/origins";
import type { CallInProgress } from "../tools/offered-tool";

const MOST_VALUES_SHOWN = 10;

const originName = (origin: string): string => (origin === USER ? "the user's words" : origin);

function originsNote({ notFrom }: Fact, { found, origins, unknownOrigins }: TracedOrigins): string {
  const all = [...(notFrom!.user ? [USER] : []), ...notFrom!.facts.map(({ name }) => name)];
  const known = all.filter((origin) => !unknownOrigins.includes(origin)).map(originName);
  const ofOthers = [
    known.length > 0 && `is not from ${known.join(" or ")}`,
    unknownOrigins.length > 0 && `may be from ${unknownOrigins.map(originName).join(" or ")}, which is unknown`,
  ].filter(Boolean);
  // The values that are left come first, because they are the ones that make a rule fire.
  const values = [...new Set(found)].sort((a, b) => Number(origins.has(a)) - Number(origins.has(b)));
  const shown = values
    .slice(0, MOST_VALUES_SHOWN)
    .map(
      (value) =>
        `${quote(value)} ${origins.has(value) ? `is from ${originName(origins.get(value)!)}` : ofOthers.join(", and ")}`,
    );
  return [...shown, ...(values.length > shown.length ? [`and ${values.length - shown.length} more`] : [])].join("; ");
}

/** A note for each of these facts, and of their inputs, that has something to explain. */
export function notesOn(facts: readonly Fact[], { stored, origins }: CallInProgress): Record<string, string> {
  const notes = [...withInputs(facts)].map((fact) => {
    const traced = origins?.get(fact);
    const ofHistory = fact.history && (stored?.get(fact)?.note ?? "the call has no conversation");
    return [fact.name, [ofHistory, traced && originsNote(fact, traced)].filter(Boolean).join("; ")] as const;
  });
  return Object.fromEntries(notes.filter(([, note]) => note !== ""));
}
