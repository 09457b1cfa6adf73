// As `specs/names.ts` and `engine/mcp-naming.ts`.
import { PLAIN_NAMESPACE } from "../../../core/tools/names";
import { always, either, flatMapCases, mapCases, type Cases } from "../logic/cases";
import { and, not, or, type Bool } from "../logic/formula";
import { identifier } from "../texts/functions";
import { equal, glob, startsWith } from "../texts/relations";
import { term, type Term } from "../texts/terms";
import type { Text } from "../values/json";
import type { Unknowns } from "../values/unknowns";
import type { SuppliedTool } from "./inputs";

export interface Name {
  readonly namespace: Term;
  readonly name: Term;
  readonly key: string;
}

export const named = (namespace: Term, name: Term): Cases<Name> =>
  always({ namespace, name, key: `${namespace.key} ${name.key}` });

/** @param given Empty for a plain tool. */
export function inNamespace(given: Text, name: Term): Cases<Name> {
  return flatMapCases(given, (namespace) =>
    either(equal(namespace, term()), named(term(PLAIN_NAMESPACE), name), named(namespace, name)),
  );
}

function codeNameOf({ namespace, name }: Name): Text {
  const isJoined = or(glob(namespace, term("*_")), glob(name, term("_*")));
  const whole = either(isJoined, always(term(namespace, name)), always(term(namespace, "__", name)));
  return either(equal(namespace, term(PLAIN_NAMESPACE)), always(name), whole);
}

export const SPELLINGS = {
  id: ({ namespace, name }) => always(term(namespace, ".", name)),
  name: ({ name }) => always(name),
  namespace: ({ namespace }) => always(namespace),
  codeName: codeNameOf,
  identifier: (name) => mapCases(codeNameOf(name), identifier),
} satisfies Record<string, (name: Name) => Text>;

export type Spelling = keyof typeof SPELLINGS;

/** An MCP tool's name before any hash, unless it belongs to an app. It holds only if `hasPlainSeed` does. */
export function seedOf({ server, rawName }: SuppliedTool, prefixes: Text): Cases<Name> {
  const [namespace, name] = [server.sanitised(), rawName.sanitised()];
  return flatMapCases(prefixes, (prefix) =>
    either(startsWith(namespace, prefix), named(namespace, name), named(term(prefix, namespace), name)),
  );
}

export const hasPlainSeed = ({ server, rawName }: SuppliedTool): Bool =>
  and(not(equal(server, term())), not(equal(rawName, term())));

/** Any name that an MCP tool could get. */
export function anyName(key: string, unknowns: Unknowns): Cases<Name> {
  return named(unknowns.text(`namespace ${key}`, "x").sanitised(), unknowns.text(`name ${key}`, "x").sanitised());
}
