import { DEFINITION_ROOT } from "../policy/facts";
import { factsOf, type Fact, type Leaf } from "../policy/model";
import { Level } from "../policy/terms";
import { FACTS_ELSEWHERE, FIXED_FACTS, SHARED_FACTS } from "./tool-facts";

/** Who agrees on a fact's value: the whole step, the members of a class, or perhaps no two of them. */
export const Spread = { step: 0, class: 1, target: 2 } as const;
export type Spread = (typeof Spread)[keyof typeof Spread];

export function spreadOf({ level, origin, name, from }: Fact): Spread {
  if (level === Level.step) return Spread.step;
  const isSharedKey = (key: string | Fact): boolean => typeof key === "string" || spreadOf(key) !== Spread.target;
  const isShared =
    origin === "core"
      ? name in SHARED_FACTS
      : origin === "step" &&
        (level === Level.server || from!.every((path) => path[0] !== DEFINITION_ROOT && path.every(isSharedKey)));
  return isShared ? Spread.class : Spread.target;
}

export const spreadOfLeaf = (leaf: Leaf): Spread => Math.max(...factsOf(leaf).map(spreadOf)) as Spread;

/** Whether a tool under one name has the same value in every step. */
export function isFixed({ origin, name, from, matches }: Fact): boolean {
  if (origin === "core") return name in FIXED_FACTS || name in FACTS_ELSEWHERE;
  return (
    origin === "step" &&
    !matches &&
    from!.every((path) => path[0] === DEFINITION_ROOT && path.every((key) => typeof key === "string"))
  );
}
