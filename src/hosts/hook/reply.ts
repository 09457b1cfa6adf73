// What a hook's process needs to know. This file imports nothing, because it is loaded for every event.

export const CLIENT_NAMES = ["claude", "codex", "gemini"] as const;
export type ClientName = (typeof CLIENT_NAMES)[number];

/** The moments at which the hook acts: a conversation starts, the user writes, and a call starts or ends. */
export type Moment = "start" | "prompt" | "before" | "after";

/** Each client's events that the hook handles, with their moments. */
export const MOMENTS: Readonly<Record<ClientName, Readonly<Record<string, Moment>>>> = {
  claude: {
    SessionStart: "start",
    UserPromptSubmit: "prompt",
    PreToolUse: "before",
    PostToolUse: "after",
    PostToolUseFailure: "after",
  },
  codex: { SessionStart: "start", UserPromptSubmit: "prompt", PreToolUse: "before", PostToolUse: "after" },
  gemini: { SessionStart: "start", BeforeAgent: "prompt", BeforeTool: "before", AfterTool: "after" },
};

export const HOOK_EVENTS: Readonly<Record<ClientName, readonly string[]>> = {
  claude: Object.keys(MOMENTS.claude),
  codex: Object.keys(MOMENTS.codex),
  gemini: Object.keys(MOMENTS.gemini),
};

/** The variables that a client sets for its hook, and that may differ from one event to the next. */
export const CALLER_VARIABLES: readonly string[] = ["CLAUDE_PROJECT_DIR"];

/** The process that the client has started for one event. */
export interface HookCaller {
  readonly cwd: string;
  readonly env: Readonly<Record<string, string | undefined>>;
}

/** What the hook's process prints, and its exit code. */
export interface HookReply {
  readonly stdout: string;
  readonly stderr: string;
  readonly exitCode: number;
}

/** Every client blocks a call on exit code 2 with text on stderr. On exit code 1 they all run the call. */
export const failureReply = (message: string): HookReply => ({
  stdout: "",
  stderr: `specplan: ${message}\n`,
  exitCode: 2,
});
