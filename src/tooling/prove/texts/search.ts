// Finds texts that match some patterns and not others, or shows that there are none.
import uniqBy from "lodash/uniqBy";
import { takes, type Automaton, type State } from "./automaton";
import { ALPHANUMERIC } from "./relations";
import { sanitised, unknownsIn, type Slot, type Term, type Unknown } from "./terms";

const MOST_STATES = 50_000;

/** No unknown stands in its term twice. */
export interface Constraint {
  readonly term: Term;
  readonly automaton: Automaton;
  readonly matches: boolean;
}

export type Texts = Map<Unknown, string>;

const unknownsOf = ({ term }: Constraint): Unknown[] => unknownsIn([term]);

/** One character of each kind that the patterns tell apart, the plainest first. */
function alphabetOf(constraints: readonly Constraint[]): string[] {
  const steps = uniqBy(
    constraints.flatMap(({ automaton }) => automaton.steps),
    "characters",
  );
  const named = `x${ALPHANUMERIC}_-.:${steps.map(({ characters }) => characters).join("")}`;
  let other = 0xe9;
  while (named.includes(String.fromCodePoint(other))) other++;
  return uniqBy([...new Set(named), String.fromCodePoint(other)], (character) =>
    [character, sanitised(character)].map((form) => steps.map((step) => Number(takes(step, form))).join("")).join(),
  );
}

/** An order in which every term has its unknowns, if there is one. */
function orderOf(constraints: readonly Constraint[]): Unknown[] | undefined {
  const order: Unknown[] = [];
  let rests = constraints.map(unknownsOf);
  while (rests.length > 0) {
    const next = rests.map(([first]) => first!).find((each) => rests.every((rest) => rest.indexOf(each) <= 0));
    if (!next) return undefined;
    order.push(next);
    rests = rests.map((rest) => rest.filter((each) => each !== next)).filter((rest) => rest.length > 0);
  }
  return order;
}

/** An unknown's place in one term. */
interface Role extends Slot {
  readonly follows: string;
  readonly isLast: boolean;
}

interface Progress {
  /** The place in the order of the unknown that is being written. */
  readonly stage: number;
  readonly states: readonly State[];
  readonly before?: Progress;
  readonly character?: string;
}

/** Writes the unknowns one after another, breadth first, with every pattern reading along. */
function shortest(constraints: readonly Constraint[]): Texts | "none" | "gave up" {
  const [order, alphabet] = [orderOf(constraints), alphabetOf(constraints)];
  if (!order) return "gave up";
  const literal = (part: unknown): string => (typeof part === "string" ? part : "");
  const roles = order.map((unknown): (Role | undefined)[] =>
    constraints.map(({ term: { parts, slots } }) => {
      const slot = slots.find((each) => each.unknown === unknown);
      return slot && { ...slot, follows: literal(parts[parts.indexOf(slot) + 1]), isLast: slot === slots.at(-1) };
    }),
  );
  const queue = new Map<string, Progress>();
  const reach = (progress: Progress): void => {
    const { stage, states } = progress;
    const key = `${stage} ${states.map(({ id }) => id).join()}`;
    const isLost = states.some(({ isSettled, accepts }, at) => isSettled && accepts !== constraints[at]!.matches);
    if (!isLost && !queue.has(key)) queue.set(key, progress);
  };
  reach({
    stage: 0,
    states: constraints.map(({ automaton, term }) => automaton.after(automaton.start, literal(term.parts[0]))),
  });

  // A map's iterator also reaches what is added meanwhile.
  for (const before of queue.values()) {
    const { stage, states } = before;
    const role = roles[stage];
    if (!role) return textsOf(before, order);
    if (queue.size > MOST_STATES) return "gave up";
    const after = (textOf: (slot: Role) => string): State[] =>
      states.map((state, at) => (role[at] ? constraints[at]!.automaton.after(state, textOf(role[at])) : state));
    const ended = after(({ follows }) => follows);
    if (ended.every(({ accepts }, at) => !role[at]?.isLast || accepts === constraints[at]!.matches))
      reach({ stage: stage + 1, states: ended, before });
    for (const character of alphabet) {
      const plain = sanitised(character);
      reach({ stage, states: after(({ isSanitised }) => (isSanitised ? plain : character)), before, character });
    }
  }
  return "none";
}

function textsOf(end: Progress, order: readonly Unknown[]): Texts {
  const texts: Texts = new Map(order.map((unknown) => [unknown, ""]));
  for (let each: Progress | undefined = end; each; each = each.before)
    if (each.character) texts.set(order[each.stage]!, each.character + texts.get(order[each.stage]!)!);
  return texts;
}

/** The constraint, and those of the others that share an unknown with it or with one that does. */
function linked<C extends Constraint>(first: C, others: readonly C[]): C[] {
  const found = new Set([first]);
  for (const member of found)
    for (const other of others)
      if (unknownsOf(other).some((each) => unknownsOf(member).includes(each))) found.add(other);
  return [...found];
}

/**
 * Most constraints are met by chance, so one joins the search only once it has been broken.
 *
 * @param texts What to start from. It gets the solution.
 * @returns Constraints that cannot all be met, if there are some.
 */
export function satisfy<C extends Constraint>(constraints: readonly C[], texts: Texts): C[] | "gave up" | undefined {
  const active: C[] = [];
  const textOf = (unknown: Unknown): string => texts.get(unknown) ?? unknown.usual;
  const isBroken = ({ term, automaton, matches }: C): boolean =>
    automaton.after(automaton.start, term.read(textOf)).accepts !== matches;
  for (let broken = constraints.find(isBroken); broken; broken = constraints.find(isBroken)) {
    const group = linked(broken, active);
    active.push(broken);
    const found = shortest(group);
    if (typeof found === "string") return found === "none" ? group : found;
    for (const [unknown, text] of found) texts.set(unknown, text);
  }
  return undefined;
}
