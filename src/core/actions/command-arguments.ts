// Gives each argument of a command its role, by the table of programs.
import { own } from "../../util/json";
import type { Program, ArgumentRole } from "./programs";
import { withPattern, type WordValue } from "./values";

/** The values that one argument can have. */
export type Argument = readonly WordValue[];

export interface ArgumentWithRole {
  readonly role: ArgumentRole;
  readonly values: Argument;
}

export interface ReadArguments {
  /** The program's entry, with the changes that its options and its subcommand make. */
  readonly program: Program;
  /** The values of options, in order. */
  readonly options: readonly ArgumentWithRole[];
  readonly operands: readonly ArgumentWithRole[];
}

interface Option {
  readonly name: string;
  readonly values?: Argument;
}

const lists = (options: string | undefined, name: string): boolean => ` ${options ?? ""} `.includes(` ${name} `);

/** GNU programs take the start of a long option for the whole option. */
const listsStart = (options: string, name: string): boolean =>
  lists(options, name) || (/^--./.test(name) && ` ${options}`.includes(` ${name}`));

function rolesOf({ options = {} }: Program, name: string): ArgumentRole[] {
  return Object.entries(options).flatMap(([role, names]) => (lists(names, name) ? (role as ArgumentRole) : []));
}

/** The options in one word. `next` takes the following word as a value. */
function optionsIn(word: WordValue, program: Program, next: () => Argument | undefined): Option[] {
  const { pattern } = word;
  const rest = (start: number): Argument => [withPattern(word, pattern.slice(start))];
  const takesValue = (name: string): boolean => rolesOf(program, name).length > 0;
  if (!/^-[^-]/.test(pattern)) {
    const name = pattern.split("=", 1)[0]!;
    if (lists(program.attached, name)) return [{ name }];
    return [{ name, values: name !== pattern ? rest(name.length + 1) : takesValue(name) ? next() : undefined }];
  }
  const options: Option[] = [];
  for (let at = 1; at < pattern.length; at++) {
    const name = `-${pattern[at]}`;
    // The rest is the value of an option that the table lacks, as in `-I../include` or `-Dconfig=a.json`.
    if (!/\w/.test(pattern[at]!)) return [...options, { name: "", values: rest(2) }];
    if (lists(program.attached, name)) return [...options, { name }];
    if (takesValue(name))
      return [...options, { name, values: at + 1 < pattern.length || !word.isComplete ? rest(at + 1) : next() }];
    options.push({ name });
  }
  return options;
}

export function readArguments(given: readonly Argument[], entry: Program): ReadArguments {
  const [options, operands]: [Option[], Argument[]] = [[], []];
  let [at, hasEnded, hasComputedOption] = [0, false, false];
  const next = (): Argument | undefined => given[at++];
  if (entry.verbs && lists(entry.verbs, given[0]?.[0]?.pattern ?? "")) at++;
  if (entry.hasBareOptions && /^\w+$/.test(given[0]?.[0]?.pattern ?? ""))
    for (const letter of next()![0]!.pattern)
      options.push(...optionsIn({ pattern: `-${letter}`, isComplete: true }, entry, next));
  while (at < given.length && !(entry.subcommands && operands.length > 0)) {
    const values = next()!;
    const isOption = ({ pattern, isComplete }: WordValue): boolean =>
      !hasEnded &&
      (/^-./s.test(pattern) ||
        (pattern === "-" && !isComplete) ||
        (pattern.includes("=") && rolesOf(entry, pattern.split("=", 1)[0]!).length > 0));
    const others = values.filter((value) => !isOption(value) && (value.pattern !== "" || !value.isComplete));
    if (others.length > 0) operands.push(others);
    for (const word of values.filter(isOption)) {
      hasComputedOption ||= !word.isComplete && !word.pattern.includes("=");
      if (lists(entry.pairs, word.pattern)) at++;
      if (word.pattern === "--") hasEnded = true;
      else for (const option of optionsIn(word, entry, next)) options.push(option);
    }
  }

  const changes = Object.entries(entry.when ?? {}).flatMap(([names, change]) => {
    const isGiven = options.some(
      ({ name, values }) => listsStart(names, name) || lists(names, `${name}=${values?.[0]?.pattern}`),
    );
    return isGiven || (hasComputedOption && change.operands === "deleted") ? change : [];
  });
  const program = Object.assign({}, entry, ...changes) as Program;
  const ofOptions = options.flatMap(({ name, values }) => {
    const roles = [...changes, entry].flatMap((each) => rolesOf(each, name));
    const fallback = entry.operands === "text" ? "text" : "named";
    return values ? (roles.length > 0 ? roles : [fallback as ArgumentRole]).map((role) => ({ role, values })) : [];
  });
  if (entry.subcommands) {
    const inner = readArguments(given.slice(at), own(entry.subcommands, operands[0]?.[0]!.pattern ?? "") ?? {});
    return { ...inner, options: [...ofOptions, ...inner.options] };
  }
  const roleAt = (index: number): ArgumentRole =>
    (index === 0 ? program.first : undefined) ?? program.operands ?? "named";
  return { program, options: ofOptions, operands: operands.map((values, index) => ({ role: roleAt(index), values })) };
}
