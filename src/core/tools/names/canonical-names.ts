// A tool's canonical name is a namespace and a name. It is the same on every API: wire-names.ts derives the name that
// is sent to a provider.

/** The namespace of "plain" tools, which were offered without one. */
export const PLAIN_NAMESPACE = "functions";

/** A tool's namespace and name, and the forms that are derived from them. */
export interface CanonicalNames {
  readonly namespace: string;
  readonly name: string;
  /** `namespace.name`, such as `mcp__github.get_issue`. */
  readonly id: string;
  /** The namespace and name joined for Code Mode, such as `mcp__github__get_issue`. */
  readonly codeName: string;
  /** `codeName`, with each character that a JavaScript identifier cannot contain replaced by `_`. */
  readonly identifier: string;
}

export function canonicalNames(namespace: string, name: string): CanonicalNames {
  const separator = namespace.endsWith("_") || name.startsWith("_") ? "" : "__";
  const codeName = namespace === PLAIN_NAMESPACE ? name : namespace + separator + name;
  const identifier = codeName.replace(/^[0-9]|[^A-Za-z0-9_$]/gu, "_") || "_";
  return { namespace, name, id: `${namespace}.${name}`, codeName, identifier };
}

type NamespaceAndName = Pick<CanonicalNames, "namespace" | "name">;

export function isSameName(a: NamespaceAndName | null | undefined, b: NamespaceAndName): boolean {
  return a?.namespace === b.namespace && a.name === b.name;
}
