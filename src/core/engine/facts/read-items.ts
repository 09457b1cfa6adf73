// Reads a path that can give many values: a path with a `*`, or one of the paths that a fact gathers.
import { InvalidStepError } from "../../../util/errors";
import { isArray, isObject, toArray } from "../../../util/json";
import { wrongType } from "../../../util/validate";
import { DEFINITION_ROOT } from "../../policy/fact-declaration";
import { EVERY_ITEM, type Fact, type FactPath } from "../../policy/model";
import { READINGS, rejectStep } from "../../policy/readings";
import { childAt, missingFact } from "./read-path";

/**
 * The strings at the path, each read as the fact says. A list gives its items, and absent and null values add nothing.
 * The amounts of a `sum` are read here too. Those are numbers, and none of them may be absent.
 *
 * @param keys The path, with its facts filled in. A `*` that comes from a fact is an ordinary key.
 * @returns Undefined if the path is not set up to its first `*`.
 * @throws InvalidStepError if a value has the wrong type. In a definition, which a server sent, the value is skipped.
 */
export function readItems(root: unknown, path: FactPath, keys: readonly string[], fact: Fact): string[] | undefined {
  const isAmount = fact.type === "number";
  const itemType = { type: isAmount ? "number" : "string", enum: fact.enum } as const;
  let items: string[] | undefined;
  const guarded = (job: () => void): void => {
    try {
      job();
    } catch (error) {
      if (keys[0] !== DEFINITION_ROOT || !(error instanceof InvalidStepError)) throw error;
    }
  };
  const visit = (value: unknown, at: readonly string[]): void => {
    if (value === undefined || value === null) return isAmount ? missingFact(fact, at) : undefined;
    if (at.length < keys.length && path[at.length] !== EVERY_ITEM) {
      const next = [...at, keys[at.length]!];
      return visit(childAt(value, next, at.length), next);
    }
    const found = (items ??= []);
    if (at.length === keys.length) {
      for (const item of toArray(value))
        if (item !== null) guarded(() => found.push(READINGS[fact.read!].read(item, itemType, at) as string));
    } else if (isArray(value) || isObject(value)) {
      for (const [key, item] of Object.entries(value)) guarded(() => visit(item, [...at, key]));
    } else rejectStep(wrongType(at, ["array", "object"], value));
  };
  guarded(() => visit(root, [keys[0]!]));
  return items;
}
