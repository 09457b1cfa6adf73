export const MIB = 1024 * 1024;

/** Sizes past which input is refused. They guard the process, and are far above real use. */
export const LIMITS = Object.freeze({
  /** Tools in one step. */
  tools: 50_000,
  /** Tools of the servers that one `connectServers` gives. The rest of a step's are kept for the host's own. */
  serverTools: 45_000,
  /** MCP servers in one step. */
  servers: 2_000,
  /** Size of one step, catalog or data file. */
  inputBytes: 128 * MIB,
  /** Size of one tool's definition. A larger tool is skipped. */
  toolBytes: MIB,
  /** Length of a tool's, namespace's or server's name. */
  nameLength: 1_024,
  /** JSON nesting of one tool, of the rest of a step, of a call's arguments, or of a policy file. */
  depth: 128,
  /** JSON nesting of an MCP server's result. Much deeper ones could not be written out again. */
  resultDepth: 1_000,
  /** Size of one pack, rule, toggles or test file. */
  policyFileBytes: 8 * MIB,
  /** Rules in one stack. */
  rules: 5_000,
  /** Conditions in one rule, with named conditions written out. */
  conditions: 2_000,
  /** Length of a glob or a search query. */
  patternLength: 4_096,
  /** Size of one call's arguments. */
  argumentBytes: 4 * MIB,
  /** Time to check them against a schema that could take long, as a `pattern` can. Each MiB adds as much again. */
  checkMs: 100,
  /** Length of a path that `under` compares. A longer one is unknown. */
  pathLength: 4_096,
  /** Size of the namespace descriptions that the nested tools of one plan repeat. Past it, each stands once. */
  repeatedBytes: 8 * MIB,
  /** Size of what the scripts of one session have stored. */
  storeBytes: 4 * MIB,
  /** Blocks that one script emits, and timers that it has set at once. */
  scriptItems: 10_000,
  /** Scripts of one session that have yielded and still run. */
  cells: 8,
});
