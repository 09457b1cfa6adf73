// A wire name is a tool's name in the request to the provider. Providers restrict its characters and length, and most
// have no namespaces, so it may differ from the tool's canonical name.
import { isSameName, PLAIN_NAMESPACE, type CanonicalNames } from "./canonical-names";
import { HASH_LENGTH, hashSuffix } from "./mcp-names";

/** The name that the model calls a tool by. */
export interface WireName {
  readonly namespace: string | undefined;
  readonly name: string;
}

/** A provider's rules for tool names. */
export interface WireNameRules {
  /** If true, the namespace and name are joined into one name. */
  readonly flatten: boolean;
  /** If true, an MCP tool's joined name is `server__rawName`. */
  readonly namesByServer: boolean;
  readonly maxLength: number;
  /** If true, a name must start with a letter or `_`. */
  readonly startsPlainly: boolean;
}

export const sanitiseWireName = (text: string): string => text.replace(/[^A-Za-z0-9_-]/gu, "_");
/** Puts `_` before a name that starts with a digit or `-`. */
export const withValidStart = (name: string): string => name.replace(/^(?=[\d-])/, "_");

/** Namespace and name as one name, for an API that has no namespaces. */
export function flatName({ namespace = PLAIN_NAMESPACE, name }: WireName): string {
  return namespace === PLAIN_NAMESPACE ? name : `${namespace}__${name}`;
}

const hashed = (text: string, hashInput: string, maxLength: number): string =>
  sanitiseWireName(text).slice(0, maxLength - HASH_LENGTH) + hashSuffix(hashInput);

/** The text that is hashed for a wire name that collides. Each attempt gives a different hash. */
export const collisionHashInput = ({ namespace, name }: CanonicalNames, attempt: number): string =>
  [namespace, name, attempt].join("\0");

/** The wire name that a tool gets unless it collides with another tool's. */
export interface PreferredWireName extends WireName {
  readonly names: CanonicalNames;
  /** The qualified wire name. Two tools collide if this is equal. */
  readonly fullName: string;
  /** True if the wire name is the tool's canonical name, unchanged. */
  readonly exact: boolean;
}

export function preferredWireName(
  names: CanonicalNames & { readonly server: string; readonly rawName: string },
  rules: WireNameRules,
): PreferredWireName {
  const { flatten, namesByServer, maxLength, startsPlainly } = rules;
  const isPlain = names.namespace === PLAIN_NAMESPACE;
  const keepsNamespace = names.namespace.length <= maxLength && sanitiseWireName(names.namespace) === names.namespace;
  const namespace =
    flatten || isPlain
      ? undefined
      : keepsNamespace
        ? names.namespace
        : hashed(names.namespace, names.namespace, maxLength);
  const flat = namesByServer && names.server ? `${names.server}__${names.rawName}` : flatName(names);
  const whole = flatten ? flat : names.name;
  const joined = startsPlainly ? withValidStart(whole) : whole;
  const name = joined.length > maxLength ? hashed(joined, names.id, maxLength) : sanitiseWireName(joined);
  return Object.freeze({
    names,
    namespace,
    name,
    fullName: namespace === undefined ? name : `${namespace}.${name}`,
    exact: name === names.name,
  });
}

/**
 * Gives tools wire names that providers accept, and that differ whenever their canonical names do. In a collision, only
 * a tool whose name needed no change keeps it. The others get a hash suffix, so their order does not matter.
 *
 * @param owners Maps each name that is taken to the tool that may use it, or to null if none may. New names are added.
 */
export function assignWireNames(
  preferredNames: readonly PreferredWireName[],
  maxLength: number,
  owners: Map<string, CanonicalNames | null>,
): readonly WireName[] {
  const [firsts, others]: [PreferredWireName[], PreferredWireName[]] = [[], []];
  for (const preferred of preferredNames) {
    const isFree = !owners.has(preferred.fullName);
    if (isFree) owners.set(preferred.fullName, preferred.names);
    (isFree ? firsts : others).push(preferred);
  }
  if (others.length === 0) return preferredNames;

  const added = new Set(firsts.map(({ fullName }) => fullName));
  const colliding = new Set<string>();
  for (const { fullName, exact, names } of others.filter((preferred) => added.has(preferred.fullName))) {
    if (!isSameName(owners.get(fullName), names)) colliding.add(fullName);
    if (exact) owners.set(fullName, names);
  }
  return preferredNames.map((preferred) => {
    const { names } = preferred;
    if (isSameName(owners.get(preferred.fullName), names) && (preferred.exact || !colliding.has(preferred.fullName)))
      return preferred;
    for (let attempt = 0; ; attempt++) {
      const name = hashed(preferred.name, collisionHashInput(names, attempt), maxLength);
      const fullName = preferred.namespace === undefined ? name : `${preferred.namespace}.${name}`;
      if (!owners.has(fullName)) owners.set(fullName, names);
      if (isSameName(owners.get(fullName), names)) return Object.freeze({ namespace: preferred.namespace, name });
    }
  });
}

/**
 * The tool through which a client of the gateway calls the tools that search has found. It is not in the plan.
 * The gateway and the hook unwrap each call to it, so the rules see only the inner call.
 */
export const CALL_TOOL = "call_tool";
