import { HASH_LENGTH, hashSuffix } from "./mcp-names";
import { isSameName, PLAIN_NAMESPACE, type Names } from "./names";

/** What the model calls a tool. */
export interface WireName {
  readonly namespace: string | undefined;
  readonly name: string;
}

export interface WireRules {
  /** Join namespace and name into one name. */
  readonly flatten: boolean;
  /** Join an MCP tool's server and raw name in their place. */
  readonly namesByServer: boolean;
  readonly maxLength: number;
  /** A name must start with a letter or `_`. */
  readonly startsPlainly: boolean;
}

export const sanitise = (text: string): string => text.replace(/[^A-Za-z0-9_-]/gu, "_");
export const asIdentifier = (name: string): string => name.replace(/^(?=[\d-])/, "_");

/** Namespace and name as one name, for an API that has no namespaces. */
export function flatName({ namespace = PLAIN_NAMESPACE, name }: WireName): string {
  return namespace === PLAIN_NAMESPACE ? name : `${namespace}__${name}`;
}

const hashed = (text: string, identity: string, maxLength: number): string =>
  sanitise(text).slice(0, maxLength - HASH_LENGTH) + hashSuffix(identity);

/** What is hashed for a wire name that another tool wants too. */
export const contestedIdentity = ({ namespace, name }: Names, attempt: number): string =>
  [namespace, name, attempt].join("\0");

/** The wire name that a tool gets unless another wants it too. */
export interface Wish extends WireName {
  readonly names: Names;
  /** Namespace and name as one word, to compare by. */
  readonly slot: string;
  /** Nothing in the name had to change. */
  readonly exact: boolean;
}

export function wishOf(names: Names & { readonly server: string; readonly rawName: string }, rules: WireRules): Wish {
  const { flatten, namesByServer, maxLength, startsPlainly } = rules;
  const isPlain = names.namespace === PLAIN_NAMESPACE;
  const keepsNamespace = names.namespace.length <= maxLength && sanitise(names.namespace) === names.namespace;
  const namespace =
    flatten || isPlain
      ? undefined
      : keepsNamespace
        ? names.namespace
        : hashed(names.namespace, names.namespace, maxLength);
  const flat = namesByServer && names.server ? `${names.server}__${names.rawName}` : flatName(names);
  const whole = flatten ? flat : names.name;
  const joined = startsPlainly ? asIdentifier(whole) : whole;
  const name = joined.length > maxLength ? hashed(joined, names.id, maxLength) : sanitise(joined);
  return Object.freeze({
    names,
    namespace,
    name,
    slot: namespace === undefined ? name : `${namespace}.${name}`,
    exact: name === names.name,
  });
}

/**
 * Gives tools names that providers accept, and that differ wherever the tools' identities do. Where several want one
 * name, only a tool whose own name it is keeps it, so the result does not depend on their order.
 *
 * @param owners Names that are spoken for, with the identity that may use each. New names are added to it.
 */
export function assignWireNames(
  wishes: readonly Wish[],
  maxLength: number,
  owners: Map<string, Names | null>,
): readonly WireName[] {
  const [firsts, others]: [Wish[], Wish[]] = [[], []];
  for (const wish of wishes) {
    const isFree = !owners.has(wish.slot);
    if (isFree) owners.set(wish.slot, wish.names);
    (isFree ? firsts : others).push(wish);
  }
  if (others.length === 0) return wishes;

  const added = new Set(firsts.map(({ slot }) => slot));
  const contested = new Set<string>();
  for (const { slot, exact, names } of others.filter((wish) => added.has(wish.slot))) {
    if (!isSameName(owners.get(slot), names)) contested.add(slot);
    if (exact) owners.set(slot, names);
  }
  return wishes.map((wish) => {
    const { names } = wish;
    if (isSameName(owners.get(wish.slot), names) && (wish.exact || !contested.has(wish.slot))) return wish;
    for (let attempt = 0; ; attempt++) {
      const name = hashed(wish.name, contestedIdentity(names, attempt), maxLength);
      const slot = wish.namespace === undefined ? name : `${wish.namespace}.${name}`;
      if (!owners.has(slot)) owners.set(slot, names);
      if (isSameName(owners.get(slot), names)) return Object.freeze({ namespace: wish.namespace, name });
    }
  });
}
