// Follows `cd`, `pushd` and `popd`. The folders are kept as variables, under names that no script can write.
import type { Findings } from "./findings";
import { isGlob } from "./globs";
import { normalise } from "./path-resolver";
import type { ShellState } from "./shell-state";
import { COMPUTED, GAP, textOf, withPattern, type WordValue } from "./values";

const CURRENT = "(current)";
/** Where the script still is if a `cd` to a folder that does not exist has failed. */
const IF_FAILED = "(if failed)";
const STACK = ["(pushed 1)", "(pushed 2)", "(pushed 3)"];

export const FOLDER_COMMANDS: readonly unknown[] = ["cd", "pushd", "popd"];

export function startingIn(folders: readonly WordValue[]): [string, readonly WordValue[]][] {
  return [
    [CURRENT, folders],
    [IF_FAILED, []],
    ["PWD", folders],
  ];
}

export class CurrentFolder {
  constructor(
    private readonly state: ShellState,
    private readonly findings: Findings,
  ) {}

  /** The folders that a relative path may start from. */
  get possible(): readonly WordValue[] {
    return [...this.state.get(CURRENT)!, ...this.state.get(IF_FAILED)!];
  }

  /** Call this where the script goes on only if the last `cd` has succeeded. */
  confirm(): void {
    if (this.state.get(IF_FAILED)!.length > 0) this.state.set(IF_FAILED, []);
  }

  /** @param args The values of each argument of `cd`, `pushd` or `popd`. */
  run(program: string, args: readonly (readonly WordValue[])[]): void {
    const { state } = this;
    const operand = args.find(([first]) => !/^-[-LPe@]+$/.test(first?.pattern ?? ""));
    const valuesOf = (name: string | undefined): readonly WordValue[] => state.get(name ?? "") ?? [COMPUTED];
    const stack = STACK.map(valuesOf);
    if (program !== "cd") {
      const next = program === "pushd" ? [valuesOf(CURRENT), ...stack] : [...stack.slice(1), [COMPUTED]];
      STACK.forEach((name, at) => state.set(name, next[at]!));
    }
    if (program === "popd") this.change(operand ? [COMPUTED] : stack[0]!);
    else if (!operand) this.change(program === "cd" ? valuesOf("HOME") : stack[0]!);
    else if (operand[0]?.pattern === "-") this.change(valuesOf("OLDPWD"));
    else this.change(operand.map((value) => (/^[+-]/.test(value.pattern) ? COMPUTED : value)));
  }

  change(targets: readonly WordValue[]): void {
    const { state } = this;
    const before = state.get(CURRENT)!;
    const from = (folders: readonly WordValue[]): WordValue[] => targets.flatMap((each) => this.#reach(each, folders));
    const reached = from(before);
    const missing = reached.filter((folder) => this.#isMissing(folder));
    // `cd sub; make; cd ..` is taken to end where it began, even if something has yet to create `sub`.
    const isReturn = ({ pattern }: WordValue): boolean =>
      targets.every((target) => target.pattern.startsWith("..")) &&
      reached.some((folder) => `${folder.pattern}/`.startsWith(`${pattern}/`));
    const strayed = from(state.get(IF_FAILED)!.filter((folder) => !isReturn(folder)));
    const stayed = missing.length > 0 ? [...before, ...state.get(IF_FAILED)!] : [];
    // Where only some of the possible folders have the target, the script stays in the others.
    const current = missing.length < reached.length ? reached.filter((each) => !missing.includes(each)) : reached;
    state.set("OLDPWD", before);
    state.set(CURRENT, current);
    state.set("PWD", current);
    state.set(IF_FAILED, [...strayed.filter((folder) => !this.#isMissing(folder)), ...stayed]);
  }

  /** After a computed `cd`, the old folders stay as a guess, so that the name of a file such as `.env` is still seen. */
  #reach(target: WordValue, folders: readonly WordValue[]): WordValue[] {
    return this.findings.locate(target, folders).flatMap((folder) => {
      if (folder.isComplete) return withPattern(folder, normalise(folder.pattern));
      const leading = folder.pattern.slice(0, folder.pattern.lastIndexOf("/") + 1);
      return [
        COMPUTED,
        ...(leading ? [{ pattern: normalise(leading), isComplete: true }] : target.isComplete ? [] : folders),
      ];
    });
  }

  /** False for a folder that the script has created, and wherever there is no file system to ask. */
  #isMissing(folder: WordValue): boolean {
    const { resolver } = this.findings;
    if (!resolver.tree.root.kind || !folder.isComplete || isGlob(folder.pattern)) return false;
    const node = resolver.find(textOf(folder));
    return (
      node !== undefined && node.kind !== "folder" && !this.findings.hasCreated(node.path) && !node.path.includes(GAP)
    );
  }
}
