import { DEFINITION_ROOT } from "../../policy/fact-declaration";
import { factsOf, type Fact, type Leaf } from "../../policy/model";
import { Level } from "../../policy/terms";
import { FACTS_ELSEWHERE, FIXED_FACTS, CLASS_FACTS } from "./tool-facts";

/** How widely a fact varies: it has one value for the step, one for each equivalence class, or one for each target. */
export const Variance = { step: 0, class: 1, target: 2 } as const;
export type Variance = (typeof Variance)[keyof typeof Variance];

export function varianceOf({ level, origin, name, from }: Fact): Variance {
  if (level === Level.step) return Variance.step;
  const isSharedKey = (key: string | Fact): boolean => typeof key === "string" || varianceOf(key) !== Variance.target;
  const isShared =
    origin === "core"
      ? name in CLASS_FACTS
      : origin === "step" &&
        (level === Level.server || from!.every((path) => path[0] !== DEFINITION_ROOT && path.every(isSharedKey)));
  return isShared ? Variance.class : Variance.target;
}

export const varianceOfLeaf = (leaf: Leaf): Variance => Math.max(...factsOf(leaf).map(varianceOf)) as Variance;

/** Whether the fact has the same value in every step, for a given tool with given names. */
export function isFixed({ origin, name, from, matches }: Fact): boolean {
  if (origin === "core") return name in FIXED_FACTS || name in FACTS_ELSEWHERE;
  return (
    origin === "step" &&
    !matches &&
    from!.every((path) => path[0] === DEFINITION_ROOT && path.every((key) => typeof key === "string"))
  );
}
