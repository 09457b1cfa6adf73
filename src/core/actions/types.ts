// An action is what a call does, in the same terms for every tool: its kind, its script, and its paths and hosts.

export const ACTION_KINDS = ["shell", "read", "write", "fetch", "mcp", "other"] as const;
export type ActionKind = (typeof ACTION_KINDS)[number];

/** The keys under the path root `action`. */
export const ACTION_KEYS = ["kind", "command", "paths", "reads", "writes", "mayWrite", "deletes", "hosts"] as const;
export type ActionKey = (typeof ACTION_KEYS)[number];

/** The keys of `setAction` that name parameters of the tool. */
export const PARAMETER_ROLES = ["script", "directory", "paths", "writes", "patch", "urls"] as const;
export type ParameterRole = (typeof PARAMETER_ROLES)[number];

/** The parameters of a `setAction` event. */
export interface ActionDefinition extends Readonly<Partial<Record<ParameterRole, string | readonly string[]>>> {
  readonly kind: ActionKind;
  readonly interpreter?: string;
}

export type FileKind = "file" | "folder" | "link";

/** What the core needs to follow symlinks and expand globs. Every path is absolute. No method throws. */
export interface FileSystem {
  /** Does not follow a link at the end of the path. Undefined if nothing is there. */
  kindOf(path: string): FileKind | undefined;
  /** The target of a link, as the link has it. */
  readLink(path: string): string | undefined;
  /** At most `limit` entries of a folder. */
  list(folder: string, limit: number): readonly { readonly name: string; readonly kind: FileKind }[];
}
