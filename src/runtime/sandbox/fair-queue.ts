import { getOrInsert } from "../../util/caches";

/** Whose script it is. A conversation with no known requester counts as a requester of its own. */
export interface Owner {
  readonly requester: string;
  readonly conversation: string;
}

function moveToBack<K, V>(map: Map<K, V> | undefined, key: K): void {
  const value = map?.get(key);
  if (map?.delete(key)) map.set(key, value!);
}

/** A round-robin queue: requesters take turns, and so do a requester's conversations. Each conversation is FIFO. */
export class FairQueue<T extends { readonly owner: Owner }> {
  /** The items, by requester and then by conversation. The order of each map is the order of turns. */
  readonly #requesters = new Map<string, Map<string, Set<T>>>();

  add(item: T): void {
    const conversations = getOrInsert(this.#requesters, item.owner.requester, () => new Map<string, Set<T>>());
    getOrInsert(conversations, item.owner.conversation, () => new Set<T>()).add(item);
  }

  delete(item: T): void {
    const { requester, conversation } = item.owner;
    const conversations = this.#requesters.get(requester);
    const items = conversations?.get(conversation);
    items?.delete(item);
    if (items?.size === 0) conversations!.delete(conversation);
    if (conversations?.size === 0) this.#requesters.delete(requester);
  }

  /** The item whose turn is next, among the requesters and conversations that are eligible. */
  next(isEligible: (level: keyof Owner, id: string) => boolean): T | undefined {
    for (const [requester, conversations] of this.#requesters) {
      if (!isEligible("requester", requester)) continue;
      for (const [conversation, items] of conversations)
        if (isEligible("conversation", conversation)) return items.values().next().value;
    }
    return undefined;
  }

  /** Puts the owner behind all others. */
  endTurn({ requester, conversation }: Owner): void {
    moveToBack(this.#requesters, requester);
    moveToBack(this.#requesters.get(requester), conversation);
  }
}
