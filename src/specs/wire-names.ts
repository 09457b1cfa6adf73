import { HASH_LENGTH, hashSuffix } from "./mcp-names";
import { PLAIN_NAMESPACE, type Names } from "./names";

/** What the model calls a tool. */
export interface WireName {
  readonly namespace: string | undefined;
  readonly name: string;
}

export interface WireRules {
  /** Join namespace and name into one name. */
  readonly flatten: boolean;
  readonly maxLength: number;
}

const sanitise = (text: string): string => text.replace(/[^A-Za-z0-9_-]/gu, "_");
const hashed = (text: string, identity: string, maxLength: number): string =>
  sanitise(text).slice(0, maxLength - HASH_LENGTH) + hashSuffix(identity);

interface Wish extends WireName {
  /** Namespace and name as one word, to compare by. */
  readonly slot: string;
  /** Nothing in the name had to change. */
  readonly exact: boolean;
}

const wishes = new WeakMap<Names, { rules: WireRules; wish: Wish }>();

function wishOf(names: Names, rules: WireRules): Wish {
  const known = wishes.get(names);
  if (known?.rules.flatten === rules.flatten && known.rules.maxLength === rules.maxLength) return known.wish;

  const { flatten, maxLength } = rules;
  const isPlain = names.namespace === PLAIN_NAMESPACE;
  const keepsNamespace = names.namespace.length <= maxLength && sanitise(names.namespace) === names.namespace;
  const namespace =
    flatten || isPlain
      ? undefined
      : keepsNamespace
        ? names.namespace
        : hashed(names.namespace, names.namespace, maxLength);
  const joined = flatten && !isPlain ? `${names.namespace}__${names.name}` : names.name;
  const name = joined.length > maxLength ? hashed(joined, names.id, maxLength) : sanitise(joined);
  const wish = {
    namespace,
    name,
    slot: namespace === undefined ? name : `${namespace}.${name}`,
    exact: name === names.name,
  };
  wishes.set(names, { rules, wish });
  return wish;
}

/**
 * Gives tools names that providers accept, and that differ wherever the tools' identities do. Where several want one
 * name, only a tool whose own name it is keeps it, so the result does not depend on their order.
 *
 * @param owners Names that are spoken for, with the identity that may use each. New names are added to it.
 */
export function assignWireNames(
  tools: readonly Names[],
  rules: WireRules,
  owners: Map<string, Names | null>,
): WireName[] {
  const wanted = tools.map((names) => wishOf(names, rules));
  const same = (a: Names | null | undefined, b: Names): boolean => a?.namespace === b.namespace && a.name === b.name;
  const earlier = new Set(owners.keys());
  const contested = new Set<string>();
  wanted.forEach(({ slot, exact }, index) => {
    if (earlier.has(slot)) return;
    if (owners.has(slot) && !same(owners.get(slot), tools[index]!)) contested.add(slot);
    if (exact || !owners.has(slot)) owners.set(slot, tools[index]!);
  });

  return wanted.map((wish, index) => {
    const names = tools[index]!;
    if (same(owners.get(wish.slot), names) && (wish.exact || !contested.has(wish.slot))) return wish;
    for (let attempt = 0; ; attempt++) {
      const name = hashed(wish.name, [names.namespace, names.name, attempt].join("\0"), rules.maxLength);
      const slot = wish.namespace === undefined ? name : `${wish.namespace}.${name}`;
      if (!owners.has(slot)) owners.set(slot, names);
      if (same(owners.get(slot), names)) return { namespace: wish.namespace, name };
    }
  });
}
