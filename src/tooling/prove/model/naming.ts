// Models core/tools/names/ and core/engine/tools/mcp-naming.ts.
import { PLAIN_NAMESPACE } from "../../../core/tools/names/canonical-names";
import { always, either, flatMapCases, mapCases, type Cases } from "../logic/cases";
import { and, not, or, type Bool } from "../logic/formula";
import { identifier } from "../strings/functions";
import { equal, glob, startsWith } from "../strings/relations";
import { term, type StringTerm } from "../strings/terms";
import type { SymbolicString } from "../values/json";
import type { VariablePool } from "../values/variables";
import type { SuppliedTool } from "./inputs";

export interface SymbolicName {
  readonly namespace: StringTerm;
  readonly name: StringTerm;
  readonly key: string;
}

export const named = (namespace: StringTerm, name: StringTerm): Cases<SymbolicName> =>
  always({ namespace, name, key: `${namespace.key} ${name.key}` });

/**
 * A name in a namespace.
 *
 * @param given The namespace, which is empty for a plain tool.
 */
export function inNamespace(given: SymbolicString, name: StringTerm): Cases<SymbolicName> {
  return flatMapCases(given, (namespace) =>
    either(equal(namespace, term()), named(term(PLAIN_NAMESPACE), name), named(namespace, name)),
  );
}

function codeNameOf({ namespace, name }: SymbolicName): SymbolicString {
  const isJoined = or(glob(namespace, term("*_")), glob(name, term("_*")));
  const whole = either(isJoined, always(term(namespace, name)), always(term(namespace, "__", name)));
  return either(equal(namespace, term(PLAIN_NAMESPACE)), always(name), whole);
}

export const NAME_FORMS = {
  id: ({ namespace, name }) => always(term(namespace, ".", name)),
  name: ({ name }) => always(name),
  namespace: ({ namespace }) => always(namespace),
  codeName: codeNameOf,
  identifier: (name) => mapCases(codeNameOf(name), identifier),
} satisfies Record<string, (name: SymbolicName) => SymbolicString>;

export type NameForm = keyof typeof NAME_FORMS;

/**
 * An MCP tool's name before any hash is added. It is valid only if `hasNonEmptyNames` holds and the tool has no app.
 */
export function unhashedNameOf({ server, rawName }: SuppliedTool, prefixes: SymbolicString): Cases<SymbolicName> {
  const [namespace, name] = [server.sanitised(), rawName.sanitised()];
  return flatMapCases(prefixes, (prefix) =>
    either(startsWith(namespace, prefix), named(namespace, name), named(term(prefix, namespace), name)),
  );
}

export const hasNonEmptyNames = ({ server, rawName }: SuppliedTool): Bool =>
  and(not(equal(server, term())), not(equal(rawName, term())));

/** An arbitrary name that an MCP tool could get. */
export function anyName(key: string, variables: VariablePool): Cases<SymbolicName> {
  return named(variables.text(`namespace ${key}`, "x").sanitised(), variables.text(`name ${key}`, "x").sanitised());
}
