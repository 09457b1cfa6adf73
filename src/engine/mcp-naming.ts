import { kept } from "../common/caches";
import { matchesAny } from "../common/glob";
import { assignMcpNames, compareSeeds, nameSeed, type McpName, type NameSeed } from "../specs/mcp-names";
import { namesOf } from "../specs/names";
import { Identity, type Offer } from "./offers";

export interface NamingRules {
  readonly prefix: string;
  readonly unprefixed: readonly string[];
  readonly maxLength: number;
}

export interface Naming {
  /** Of the offers as they were given. */
  readonly index: number;
  readonly identity: Identity;
  /** Its server listed the same tool before. */
  readonly isRepeat: boolean;
}

function seedWith(offer: Offer, prefix: string): NameSeed {
  return (
    offer.seeds.get(prefix) ?? offer.seeds.set(prefix, nameSeed(offer.server, offer.rawName, prefix, offer.connector))
  );
}

function seedOf(offer: Offer, { prefix, unprefixed }: NamingRules): NameSeed {
  return seedWith(offer, matchesAny(offer.server, unprefixed) ? "" : prefix);
}

function identityOf(offer: Offer, { namespace, name }: McpName, rules: NamingRules): Identity {
  return kept(offer.identities, `${rules.prefix} ${namespace}.${name}`, () => {
    const usual = seedWith(offer, rules.prefix);
    const other =
      usual.namespace === namespace && usual.name === name ? undefined : namesOf(usual.namespace, usual.name);
    return new Identity(offer, namespace, name, other && [other.id, other.codeName]);
  });
}

/** The name of a tool that was left out before names were given, as if it stood alone. */
export function identityAlone(offer: Offer, rules: NamingRules): Identity {
  return identityOf(offer, seedOf(offer, rules), rules);
}

function nameAll(offers: readonly Offer[], rules: NamingRules): Naming[] {
  const sorted = offers
    .map((offer, index) => ({ index, seed: seedOf(offer, rules) }))
    .sort((a, b) => compareSeeds(a.seed, b.seed));
  const repeats = sorted.map(({ seed }, at) => seed.toolId === sorted[at - 1]?.seed.toolId);
  const names = assignMcpNames(
    sorted.filter((_, at) => !repeats[at]).map(({ seed }) => seed),
    rules.maxLength,
  );
  let position = -1;
  return sorted.map(({ index }, at) => {
    if (!repeats[at]) position++;
    return { index, identity: identityOf(offers[index]!, names[position]!, rules), isRepeat: repeats[at]! };
  });
}

const MOST_NAMINGS = 8;
const namings = new WeakMap<Offer, { offers: readonly Offer[]; rules: string; result: readonly Naming[] }[]>();

/** Names all servers' tools in one pass, in registration order. The last few results are kept with the first catalog. */
export function nameMcpTools(offers: readonly Offer[], rules: NamingRules): readonly Naming[] {
  if (!offers[0]) return [];
  const key = JSON.stringify(rules);
  const earlier = kept(namings, offers[0], () => []);
  let naming = earlier.find(
    (known) =>
      known.rules === key &&
      known.offers.length === offers.length &&
      known.offers.every((offer, index) => offer === offers[index]),
  );
  if (!naming) {
    naming = { offers, rules: key, result: nameAll(offers, rules) };
    if (earlier.push(naming) > MOST_NAMINGS) earlier.shift();
  }
  return naming.result;
}
