// Reads the options of a wrapper, by its entry in the table.
import { WRAPPERS, type OptionRole, type Wrapper } from "./programs";
import type { Word } from "./script";
import { dropText, leadingText } from "./words";

export interface KnownWrapper extends Wrapper {
  readonly roles: ReadonlyMap<string, OptionRole>;
}

export interface Option {
  readonly role: OptionRole;
  readonly value?: Word;
}

const TAKES_VALUE: ReadonlySet<OptionRole> = new Set(["value", "directory", "script", "split", "placeholder"]);
const MAY_TAKE_VALUE: ReadonlySet<OptionRole> = new Set(["attached", "optionalPlaceholder"]);

function rolesOf({ options, timing }: Wrapper): Map<string, OptionRole> {
  const roles = new Map<string, OptionRole>();
  // The shell's own commands do not all have these options.
  if (!timing) roles.set("--help", "inert").set("--version", "inert");
  for (const [role, list] of Object.entries(options ?? {}) as [OptionRole, string][])
    for (const item of list.split(" "))
      for (const name of /^-[^-]/.test(item) ? [...item.slice(1)].map((letter) => `-${letter}`) : [item])
        roles.set(name, role);
  return roles;
}

const BY_NAME = new Map<string, KnownWrapper>(
  WRAPPERS.flatMap((wrapper) => {
    const known = { ...wrapper, roles: rolesOf(wrapper) };
    return wrapper.names.split(" ").map((name) => [name, known] as const);
  }),
);

export const wrapperNamed = (name: string): KnownWrapper | undefined => BY_NAME.get(name);

/** Whether the word is written as an option. A shell also has options such as `+x`. */
export function isOption(word: Word, { roles, operands, startsShell }: KnownWrapper): boolean {
  if (word.text === "-") return roles.has("-");
  const isShell = startsShell && operands === "file";
  return (isShell ? /^[-+]/ : /^-/).test(leadingText(word));
}

/** The options in one word. `take` gives the next word. Undefined if the table lacks one of the options. */
export function optionsIn(word: Word, { roles }: KnownWrapper, take: () => Word | undefined): Option[] | undefined {
  const text = leadingText(word);
  const isWhole = word.text !== undefined;
  if (isWhole && (text === "-" || (roles.has("-#") && /^--?\d+$/.test(text)))) return [{ role: "flag" }];
  if (text.startsWith("--")) {
    const name = text.split("=", 1)[0]!;
    const role = roles.get(name);
    if (role && name !== text) return [{ role, value: dropText(word, name.length + 1) }];
    return role && isWhole ? [{ role, value: TAKES_VALUE.has(role) ? take() : undefined }] : undefined;
  }
  const options: Option[] = [];
  for (let at = 1; at < text.length; at++) {
    const role = roles.get(`-${text[at]}`);
    if (!role) return undefined;
    if (TAKES_VALUE.has(role) || MAY_TAKE_VALUE.has(role)) {
      const isLast = isWhole && at === text.length - 1;
      return [
        ...options,
        { role, value: !isLast ? dropText(word, at + 1) : TAKES_VALUE.has(role) ? take() : undefined },
      ];
    }
    const value = role === "next" ? take() : undefined;
    if (value?.text?.startsWith("-")) return undefined;
    options.push({ role, value });
  }
  return isWhole ? options : undefined;
}
