// Finds texts that match some patterns and not others, or shows that there are none.
import uniqBy from "lodash/uniqBy";
import { acceptsCharacter, type Automaton, type AutomatonState } from "./automaton";
import { ALPHANUMERIC } from "./relations";
import { sanitised, variablesIn, type Occurrence, type StringTerm, type StringVariable } from "./terms";

const MAX_STATES = 50_000;

/** No unknown stands in its term twice. */
export interface PatternConstraint {
  readonly term: StringTerm;
  readonly automaton: Automaton;
  readonly matches: boolean;
}

export type StringAssignment = Map<StringVariable, string>;

const variablesOf = ({ term }: PatternConstraint): StringVariable[] => variablesIn([term]);

/** One character of each kind that the patterns tell apart, the plainest first. */
function alphabetOf(constraints: readonly PatternConstraint[]): string[] {
  const elements = uniqBy(
    constraints.flatMap(({ automaton }) => automaton.elements),
    "characters",
  );
  const named = `x${ALPHANUMERIC}_-.:${elements.map(({ characters }) => characters).join("")}`;
  let other = 0xe9;
  while (named.includes(String.fromCodePoint(other))) other++;
  return uniqBy([...new Set(named), String.fromCodePoint(other)], (character) =>
    [character, sanitised(character)]
      .map((form) => elements.map((element) => Number(acceptsCharacter(element, form))).join(""))
      .join(),
  );
}

/** An order in which every term has its unknowns, if there is one. */
function orderOf(constraints: readonly PatternConstraint[]): StringVariable[] | undefined {
  const order: StringVariable[] = [];
  let rests = constraints.map(variablesOf);
  while (rests.length > 0) {
    const next = rests.map(([first]) => first!).find((each) => rests.every((rest) => rest.indexOf(each) <= 0));
    if (!next) return undefined;
    order.push(next);
    rests = rests.map((rest) => rest.filter((each) => each !== next)).filter((rest) => rest.length > 0);
  }
  return order;
}

/** An unknown's place in one term. */
interface OccurrenceContext extends Occurrence {
  readonly follows: string;
  readonly isLast: boolean;
}

interface SearchNode {
  /** The place in the order of the unknown that is being written. */
  readonly stage: number;
  readonly states: readonly AutomatonState[];
  readonly before?: SearchNode;
  readonly character?: string;
}

/** Writes the unknowns one after another, breadth first, with every pattern reading along. */
function shortest(constraints: readonly PatternConstraint[]): StringAssignment | "none" | "gave up" {
  const [order, alphabet] = [orderOf(constraints), alphabetOf(constraints)];
  if (!order) return "gave up";
  const literal = (part: unknown): string => (typeof part === "string" ? part : "");
  const contexts = order.map((unknown): (OccurrenceContext | undefined)[] =>
    constraints.map(({ term: { parts, occurrences } }) => {
      const occurrence = occurrences.find((each) => each.unknown === unknown);
      return (
        occurrence && {
          ...occurrence,
          follows: literal(parts[parts.indexOf(occurrence) + 1]),
          isLast: occurrence === occurrences.at(-1),
        }
      );
    }),
  );
  const queue = new Map<string, SearchNode>();
  const reach = (node: SearchNode): void => {
    const { stage, states } = node;
    const key = `${stage} ${states.map(({ id }) => id).join()}`;
    const isDeadEnd = states.some(({ isSettled, accepts }, at) => isSettled && accepts !== constraints[at]!.matches);
    if (!isDeadEnd && !queue.has(key)) queue.set(key, node);
  };
  reach({
    stage: 0,
    states: constraints.map(({ automaton, term }) => automaton.after(automaton.start, literal(term.parts[0]))),
  });

  // A map's iterator also reaches what is added meanwhile.
  for (const before of queue.values()) {
    const { stage, states } = before;
    const context = contexts[stage];
    if (!context) return textsOf(before, order);
    if (queue.size > MAX_STATES) return "gave up";
    const after = (textOf: (occurrence: OccurrenceContext) => string): AutomatonState[] =>
      states.map((state, at) => (context[at] ? constraints[at]!.automaton.after(state, textOf(context[at])) : state));
    const ended = after(({ follows }) => follows);
    if (ended.every(({ accepts }, at) => !context[at]?.isLast || accepts === constraints[at]!.matches))
      reach({ stage: stage + 1, states: ended, before });
    for (const character of alphabet) {
      const plain = sanitised(character);
      reach({ stage, states: after(({ isSanitised }) => (isSanitised ? plain : character)), before, character });
    }
  }
  return "none";
}

function textsOf(end: SearchNode, order: readonly StringVariable[]): StringAssignment {
  const texts: StringAssignment = new Map(order.map((unknown) => [unknown, ""]));
  for (let each: SearchNode | undefined = end; each; each = each.before)
    if (each.character) texts.set(order[each.stage]!, each.character + texts.get(order[each.stage]!)!);
  return texts;
}

/** The constraint, and those of the others that share an unknown with it or with one that does. */
function linked<C extends PatternConstraint>(first: C, others: readonly C[]): C[] {
  const found = new Set([first]);
  for (const member of found)
    for (const other of others)
      if (variablesOf(other).some((each) => variablesOf(member).includes(each))) found.add(other);
  return [...found];
}

/**
 * Most constraints are met by chance, so one joins the search only once it has been broken.
 *
 * @param texts What to start from. It gets the solution.
 * @returns Constraints that cannot all be met, if there are some.
 */
export function satisfy<C extends PatternConstraint>(
  constraints: readonly C[],
  texts: StringAssignment,
): C[] | "gave up" | undefined {
  const active: C[] = [];
  const textOf = (unknown: StringVariable): string => texts.get(unknown) ?? unknown.preferred;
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
