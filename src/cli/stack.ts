import { existsSync } from "node:fs";

export interface PolicyOptions {
  readonly rules?: string[];
  readonly toggles?: string[];
}

/** For an author's commands: with no layer named, the pack in the current folder, if it is one. */
export function authorStack(layers: readonly string[], { rules = [] }: PolicyOptions): string[] {
  const stack = [...rules, ...layers];
  return stack.length === 0 && existsSync("pack.json") ? ["."] : stack;
}
