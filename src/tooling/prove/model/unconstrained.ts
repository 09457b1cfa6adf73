// Unconstrained values, for anything that the prover has no model for. Allowing every result keeps proofs sound, so a
// new way to read a fact, a new operator or a new core fact needs no code in the prover until an invariant depends on
// its meaning.
import type { Fact } from "../../../core/policy/model";
import type { ValueType } from "../../../core/policy/terms";
import { variable, type Bool } from "../logic/formula";
import { term } from "../strings/terms";
import { noModel } from "../unknown-causes";
import type { SymbolicJson } from "../values/json";
import { symbolicDocument, type JsonVariableOptions } from "../values/json-variable";
import { Approximation, type VariablePool } from "../values/variables";

/** What is needed to make new variables. */
export interface VariableSource {
  readonly variables: VariablePool;
  readonly jsonOptions: JsonVariableOptions;
}

/** A new symbolic value that may be any value of the type. */
export function anyValueOf(type: ValueType, { jsonOptions }: VariableSource): SymbolicJson {
  const value = type === "string[]" ? { type: "array", items: { type: "string" } } : { type };
  return symbolicDocument({ properties: { value }, required: ["value"] }, jsonOptions).at(term("value"));
}

/** A new flag that is true where a solution relies on the missing model, so that an `unknown` result can name it. */
export function noModelFlag(kind: "reading" | "operator" | "fact", name: string): Bool {
  return variable("boolean", new Approximation(noModel(kind, name)));
}

/** The keys of a fact that say what it is called and where it is read, and so cannot change what a reading gives. */
const NOT_READ_OPTIONS = new Set(["name", "slot", "description", "place", "from", "matches", "except"]);

/** Two facts with the same key give the same result for the same input. An option that is added later counts too. */
export function readOptionsKey(fact: Fact): string {
  return JSON.stringify(Object.entries(fact).filter(([key]) => !NOT_READ_OPTIONS.has(key)));
}
