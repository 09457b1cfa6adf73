/** The namespace of tools that have none. */
export const PLAIN_NAMESPACE = "functions";

/** A tool's identity, and the spellings that follow from it. */
export interface Names {
  readonly namespace: string;
  readonly name: string;
  readonly id: string;
  /** Namespace and name as one word. */
  readonly codeName: string;
  /** The code name as a JavaScript identifier. */
  readonly identifier: string;
}

export function namesOf(namespace: string, name: string): Names {
  const separator = namespace.endsWith("_") || name.startsWith("_") ? "" : "__";
  const codeName = namespace === PLAIN_NAMESPACE ? name : namespace + separator + name;
  const identifier = codeName.replace(/^[0-9]|[^A-Za-z0-9_$]/gu, "_") || "_";
  return { namespace, name, id: `${namespace}.${name}`, codeName, identifier };
}

type Parts = Pick<Names, "namespace" | "name">;

export function isSameName(a: Parts | null | undefined, b: Parts): boolean {
  return a?.namespace === b.namespace && a.name === b.name;
}
