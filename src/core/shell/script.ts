// What `readScript` finds in a shell script.

export interface Script {
  /** In source order, except that a substitution comes before the step that uses its output. */
  readonly steps: readonly ScriptStep[];
  /** The commands among the steps. A wrapper, such as `sudo`, is followed by the command that it runs. */
  readonly commands: readonly Command[];
  /** Set if the script could run commands that are not listed. The steps then hold only what could be read. */
  readonly unknown?: Unknown;
}

export interface Unknown {
  /** A clause with none of the script's text, such as "a program's name is computed". */
  readonly cause: string;
  /** The part of the script that the cause is about. */
  readonly source?: string;
}

export type ScriptStep = Command | Assignment | Redirection | FunctionDefinition;

export interface Command {
  readonly kind: "command";
  readonly scope: Scope;
  /** The program and its arguments, after brace expansion. The list is never empty. */
  readonly words: readonly Word[];
  /** The program's base name, such as `rm` for `/bin/rm`. Undefined if the name is computed or a glob. */
  readonly program: string | undefined;
  /** The command's own redirections. They are also steps, just before the command. */
  readonly redirections: readonly Redirection[];
  /** The command that runs this command: `sudo` for `sudo rm x`, and `sh` for `sh -c 'rm x'`. */
  readonly wrapper?: Command;
  /** The command before this command, or before its wrapper, in a pipe: `find` for both others in `find | xargs rm`. */
  readonly pipedFrom?: Command;
}

/** Sets a variable: `X=1`, `export X=1`, `env X=1`, `for X in 1 2`, `read X`, `${X:=1}` or `((X++))`. */
export interface Assignment {
  readonly kind: "assignment";
  readonly scope: Scope;
  /** Undefined if the name is computed. */
  readonly name: string | undefined;
  /** The value, or each value of a `for` list or an array. Undefined if the script does not show the whole value. */
  readonly values: readonly Word[] | undefined;
  /** True for `X=1 make` and `env X=1 make`. Such a value is not used to expand the words of that command. */
  readonly isTemporary: boolean;
  readonly source: string;
}

/** A redirection of a simple or compound command. One that only copies or closes a descriptor (`2>&1`) is left out. */
export interface Redirection {
  readonly kind: "redirection";
  readonly scope: Scope;
  /** `write` includes `>>`, `>|`, `&>` and `<>`. `text` is a here-document or a here-string. */
  readonly mode: "read" | "write" | "text";
  /** The file, or the text. */
  readonly target: Word;
  readonly source: string;
}

/** The steps of the function's body follow, in a scope of the kind `deferred`. */
export interface FunctionDefinition {
  readonly kind: "function";
  readonly scope: Scope;
  readonly name: string;
}

/**
 * A part of a script. The steps of one scope share the object, and are next to each other or to inner scopes' steps.
 */
export interface Scope {
  /**
   * - `script`: the whole script.
   * - `process`: a subshell, a member of a pipe, a substitution, a background job, or what a wrapper or `sh -c` starts.
   *   A `cd` or an assignment ends with the scope. `eval`, `command` and `builtin` open no scope.
   * - `branch`: may be skipped, as the body of an `if` or the commands after `&&`. `a && b && c` has one, for b and c.
   * - `loop`: may be skipped or repeated.
   * - `deferred`: may run at any later time, as the body of a function, a trap or an alias.
   */
  readonly kind: "script" | "process" | "branch" | "loop" | "deferred";
  readonly parent?: Scope;
  /** The operator that a branch follows, if it is part of a list such as `a && b || c`. */
  readonly operator?: "&&" | "||";
  /** The folder that a wrapper starts the process in, as with `env -C`. It is computed for `find -execdir`. */
  readonly directory?: Word;
  /** For `sh -c SCRIPT a b`, the words after the script, which are `$0`, `$1` and so on. */
  readonly parameters?: readonly Word[];
}

/** True if the scope, or a scope around it, passes the test. */
export const isWithin = (scope: Scope | undefined, test: (scope: Scope) => boolean): boolean =>
  scope !== undefined && (test(scope) || isWithin(scope.parent, test));

export interface Word {
  /** As the script has it, with quotes. */
  readonly source: string;
  readonly parts: readonly WordPart[];
  /** The text after quote removal, if every part is text. The word may still be a glob. */
  readonly text: string | undefined;
  /** Set if every part is text and the word is a glob. A backslash escapes each special character that was quoted. */
  readonly glob: string | undefined;
  /** Whether an expansion could make several words of this word, or none: `$X` and `"$@"`, but not `"$X"` or a glob. */
  readonly splits: boolean;
}

export type WordPart =
  /** Only text that is not quoted can be a glob. */
  | { readonly kind: "text"; readonly text: string; readonly isQuoted: boolean }
  /** A leading `~`. `user` is what follows the tilde: "", a user's name, "+" or "-". */
  | { readonly kind: "tilde"; readonly user: string }
  /** `$NAME` or `${NAME}`, including `$1` and `$@`. */
  | { readonly kind: "variable"; readonly name: string; readonly isQuoted: boolean }
  /**
   * What the wrapper `by` fills in: `{}` under `find -exec` or `xargs -I{}`, or a last word for what `xargs` appends.
   */
  | { readonly kind: "added"; readonly by: Command }
  /** The path of a process substitution's pipe, such as `/dev/fd/63`. */
  | { readonly kind: "pipe" }
  /** Any other expansion. `source` is its text, such as `$(pwd)` or `${X:-a}`. */
  | { readonly kind: "computed"; readonly source: string; readonly isQuoted: boolean };
