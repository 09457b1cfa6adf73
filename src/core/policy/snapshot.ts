import { digest } from "../../util/hash";
import { REVISION_LENGTH } from "./compile";
import type { Policy } from "./model";
import { mergeToggles, togglesRevision, type ActiveToggles, type Toggles } from "./toggles";
import { withoutStale } from "./toggles/checks";
import { expiryOf } from "./toggles/scopes";

/** Rules and toggles that are in force together. A plan uses one snapshot from start to end. */
export interface PolicySnapshot {
  readonly policy: Policy;
  /** The toggles of each file or object, in order. */
  readonly parts: readonly Toggles[];
  readonly toggles: ActiveToggles;
  /** The times at which the scoped entries expire, in ascending order. */
  readonly expiries: readonly number[];
  readonly togglesRevision: string;
  readonly revision: string;
}

export function snapshotOf(policy: Policy, parts: readonly Toggles[]): PolicySnapshot {
  const toggles = mergeToggles(parts.map((part) => withoutStale(part, policy)));
  const ofToggles = togglesRevision(toggles);
  return {
    policy,
    parts,
    toggles,
    expiries: (toggles.scoped ?? [])
      .map(expiryOf)
      .filter(Number.isFinite)
      .sort((a, b) => a - b),
    togglesRevision: ofToggles,
    revision: digest(policy.revision + ofToggles, REVISION_LENGTH),
  };
}
