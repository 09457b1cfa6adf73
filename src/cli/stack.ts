import { existsSync } from "node:fs";

export interface PolicyOptions {
  readonly rules?: string[];
  readonly toggles?: string[];
}

/** The layers for an authoring command. If none is named and the current folder is a pack, that pack is used. */
export function authorStack(layers: readonly string[], { rules = [] }: PolicyOptions): string[] {
  const stack = [...rules, ...layers];
  return stack.length === 0 && existsSync("pack.json") ? ["."] : stack;
}
