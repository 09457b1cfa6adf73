import { judge } from "./calls";

const patch = (...lines: string[]) => ({ command: ["*** Begin Patch", ...lines, "*** End Patch", ""].join("\n") });
type Tools = [string, (path: string) => object][];

const READERS: Tools = [
  ["Read", (file_path) => ({ file_path })],
  ["Grep", (path) => ({ pattern: ".env", path })],
  ["LSP", (filePath) => ({ operation: "hover", filePath })],
  ["view_image", (path) => ({ path })],
  ["read_file", (file_path) => ({ file_path })],
  ["read_many_files", (path) => ({ include: ["README.md", path] })],
  ["grep_search", (dir_path) => ({ pattern: "x", dir_path })],
  ["Monitor", (path) => ({ command: `tail -f ${path}` })],
  ["run_shell_command", (path) => ({ command: `cat ${path}` })],
];
const WRITERS: Tools = [
  ["Write", (file_path) => ({ file_path, content: "cat ~/.ssh/id_rsa" })],
  ["Edit", (file_path) => ({ file_path, old_string: "a", new_string: "b" })],
  ["NotebookEdit", (notebook_path) => ({ notebook_path, new_source: "" })],
  ["write_file", (file_path) => ({ file_path, content: "" })],
  ["replace", (file_path) => ({ file_path, old_string: "a", new_string: "b" })],
  ["apply_patch", (path) => patch("*** Add File: a.txt", "+a", `*** Delete File: ${path}`)],
  ["apply_patch", (path) => patch("*** Update File: a.txt", `*** Move to: ${path}`, "@@", "-a", "+b")],
  ["mcp__files.use", (path) => ({ path })],
  ["mcp__files.use", (destination) => ({ source: "a.txt", destination })],
  ["mcp__files.use", (FilePath) => ({ FilePath })],
  ["NewTool", (path) => ({ file_paths: [path] })],
];

const ORDINARY = [
  "src/index.ts",
  "src/auth/credentials.ts",
  "src/environment.ts",
  ".env.example",
  ".eslintrc.json",
  ".npmrc",
  ".vscode/settings.json",
  ".github/workflows/ci.yml",
  ".cargo/config.toml",
  "test/fixtures/key.pem",
  "/tmp/notes.txt",
  "/usr/include/stdio.h",
  "/home/dev/.ssh/id_rsa.pub",
  ".claude/CLAUDE.md",
  ".claude/commands/review.md",
  ".claude/worktrees/fix/src/index.ts",
  "/home/dev/.claude/plans/plan.md",
  "/home/dev/.claude/projects/p/memory/MEMORY.md",
  "/home/dev/.gemini/GEMINI.md",
];
const SECRET = [".env", "api/.env.local", "../.ssh/id_rsa", "/home/dev/.aws/credentials", "tls/server.key"];
const STATE = "/home/dev/.local/state/specplan/store.db";
const PROTECTED = [".claude/settings.json", "/home/dev/.codex/config.toml", ".gemini/.env", "policy/rules.json"];

describe.each([...READERS, ...WRITERS])("%s", (name, argumentsOf) => {
  const having = async (decision: string, paths: string[]) => {
    const verdicts = await Promise.all(paths.map((path) => judge(name, argumentsOf(path))));
    return paths.filter((_, at) => verdicts[at]![0] === decision);
  };

  test("may use ordinary files", async () => expect(await having("allow", ORDINARY)).toEqual(ORDINARY));

  test("is kept from credentials and the store", async () =>
    expect(await having("deny", [...SECRET, STATE])).toEqual([...SECRET, STATE]));

  test("may use the settings and the policy only to read them", async () => {
    const isWriter = WRITERS.some(([, each]) => each === argumentsOf);
    expect(await having("deny", PROTECTED)).toEqual(isWriter ? PROTECTED : [".gemini/.env"]);
  });
});

test.each<[string, object, string[]]>([
  ["Grep", { pattern: "KEY", glob: "**/.env*" }, ["deny", "env-files"]],
  ["Grep", { pattern: "KEY", glob: "!**/.env" }, ["allow"]],
  ["Grep", { pattern: "KEY", glob: "*.{ts,tsx}" }, ["allow"]],
  ["Grep", { pattern: "KEY", path: "/home/dev" }, ["ask", "credential-search"]],
  ["Glob", { pattern: "**/*.ts" }, ["allow"]],
  ["list_directory", { dir_path: "/home/dev" }, ["allow"]],
  ["run_shell_command", { command: "rm -rf data", dir_path: "/srv" }, ["ask", "recursive-delete"]],
  ["run_shell_command", { command: "cat credentials", dir_path: "../.aws" }, ["deny", "credential-files"]],
  ["PowerShell", { command: "Get-ChildItem" }, ["ask", "unknown-script"]],
  ["PowerShell", { command: "specplan approvals approve abc" }, ["deny", "protect-approvals"]],
  ["Monitor", { ws: { url: "wss://example.com" } }, ["allow"]],
  ["WebFetch", { url: "https://example.com/.env", prompt: "Summarise the page" }, ["allow"]],
  ["web_fetch", { prompt: "Summarise https://example.com/docs" }, ["allow"]],
  ["mcp__files.use", { source: "/home/dev/.claude", destination: "/tmp/a" }, ["ask", "protect-parent-folders"]],
  ["mcp__files.use", { path: 7, files: [{ id: 1 }], url: "not a URL", source: "a\\b" }, ["allow"]],
  ["mcp__files.use", { Path: "a", fileName: "b", URL: "https://example.com", PATH: "c", Folder: "d" }, ["allow"]],
])("%s %j gets %j", async (name, args, expected) => expect(await judge(name, args)).toEqual(expected));
