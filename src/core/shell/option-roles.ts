// Tells options from their values, as far as that is certain.
import { own } from "../../util/json";
import { SINGLE_DASH_PROGRAMS } from "./programs";
import type { Word } from "./script";
import { hidesOption } from "./wildcards";

/**
 * For a program or a subcommand: options that take no value, and options that take the next word as their value. The
 * lists need not be complete. An option whose value can only be attached, as in `--color=always`, is among the flags.
 */
const KNOWN_OPTIONS: Readonly<Record<string, { readonly flags?: string; readonly valued?: string }>> = {
  git: { flags: "-P --no-pager --no-optional-locks", valued: "-C -c --git-dir --work-tree" },
  "git branch": {
    flags: "-a -r -v -q -d -D -f --all --remotes --list",
    valued: "-u --contains --no-contains --merged --no-merged --points-at --format --sort --set-upstream-to",
  },
  "git checkout": { flags: "-q -f -t --quiet --force --track --no-track --detach", valued: "-b -B --orphan" },
  "git clean": { flags: "-d -f -n -q -x -X --force --dry-run --quiet", valued: "-e --exclude" },
  "git commit": { flags: "-a -n -q -s -v --all --amend --no-edit", valued: "-m -F --message --file --author --date" },
  "git push": { flags: "-u -q -v -f -n --set-upstream --tags --force", valued: "-o --push-option" },
  "git restore": { flags: "-q -S -W --quiet --staged --worktree", valued: "-s --source" },
  "git rm": { flags: "-r -f -q -n --force --quiet --cached" },
  "git stash": { flags: "-u -k -q --include-untracked", valued: "-m --message" },
  "git switch": { flags: "-q -d --quiet --detach", valued: "-c -C --create --orphan" },
  gh: { valued: "-R --repo" },
  kubectl: { valued: "-n --namespace --context --kubeconfig" },
  make: { valued: "-C -f" },
  npm: { valued: "-w --workspace --prefix" },
};

export interface OptionRole {
  /** Whether the word is the value of the option before it. Undefined if it may be. */
  readonly isValue: boolean | undefined;
  /** The options that the word certainly gives: `-f` and `-e` for `git clean -fen`. */
  readonly options: readonly string[];
}

const UNCERTAIN: OptionRole = { isValue: undefined, options: [] };

/** The options in a word that starts with a dash, and whether the last of them takes the next word. */
function optionsIn(text: string, command: string, hasClusters: boolean): [string[], takesNext: boolean | undefined] {
  const { flags = "", valued = "" } = own(KNOWN_OPTIONS, command) ?? {};
  const takesValue = (option: string): boolean | undefined =>
    valued.split(" ").includes(option) || (flags.split(" ").includes(option) ? false : undefined);
  if (text.startsWith("--") || !hasClusters) return [[text.split("=", 1)[0]!], !text.includes("=") && takesValue(text)];
  const options: string[] = [];
  for (const letter of text.slice(1)) {
    options.push(`-${letter}`);
    const takes = takesValue(`-${letter}`);
    if (takes !== false) return [options, takes && options.length === text.length - 1];
  }
  return [options, false];
}

/** The role of each argument of the program. */
export function rolesOf(program: string, words: readonly Word[]): OptionRole[] {
  const hasClusters = !SINGLE_DASH_PROGRAMS.test(program);
  const roles: OptionRole[] = [];
  let command = program;
  let isValue: boolean | undefined = false;
  for (const word of words) {
    // A computed word could be any option, or the `--` that ends them.
    if (word.splits || (!isValue && (word.text === "--" || hidesOption(word)))) break;
    if (isValue || !/^-./s.test(word.text ?? "")) {
      roles.push({ isValue, options: [] });
      if (!isValue && command === program) command = isValue === false ? `${program} ${word.text}` : "";
      isValue = false;
    } else {
      const [options, takesNext] = optionsIn(word.text!, command, hasClusters);
      roles.push({ isValue, options: isValue === false ? options : [] });
      isValue = isValue === false ? takesNext : takesNext !== false && undefined;
    }
  }
  return words.map((_, at) => roles[at] ?? UNCERTAIN);
}
