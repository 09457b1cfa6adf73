import { spawnSync } from "node:child_process";
import { commandText, readCommand, type HookCommand } from "../../../../src/hosts/hook/install/command";
import { findEntries } from "../../../../src/hosts/hook/install/entries";
import { jsonWithHook, jsonWithoutHook } from "../../../../src/hosts/hook/install/json-edits";
import { parseJsonSettings, type Settings } from "../../../../src/hosts/hook/install/settings";
import type { Scope } from "../../../../src/hosts/hook/install/settings-files";
import { tomlWithHook, tomlWithoutHook } from "../../../../src/hosts/hook/install/toml-edits";
import { HOOK_EVENTS } from "../../../../src/hosts/hook/reply";
import { parseToml } from "../../../../src/util/io/toml";
import { file } from "../../../support/files";

const COMMAND: HookCommand = { program: ["/bin/node", "/opt/sp/dist/cli/main.js"], rules: [], toggles: [] };
const OTHER: HookCommand = { program: ["/old/node", "/old/main.js"], rules: ["/a b"], toggles: ["/t"] };
const settings = (text?: string, scope: Scope = "user"): Settings => ({
  scope,
  path: "f",
  text,
  hasBom: false,
  value: {},
});
const json = (text: string): any => parseJsonSettings("f", text);
const FOREIGN = { type: "command", command: "/opt/other/dist/cli/main.js hook claude" };

describe("the command", () => {
  const runWith = (script: string, event: string, flags: Partial<HookCommand> = {}) => {
    const text = commandText("claude", event, { ...COMMAND, program: ["/bin/sh", file(script, "hook")], ...flags });
    return spawnSync("/bin/sh", ["-c", text], { encoding: "utf8" });
  };

  test.each(["/a b", "/it's", '/"q"', "/$HOME/${X:-y}/$", "/`id`$(id)", "/a\nb", "/é\\*;#~", "/$GEMINI_CWD"])(
    "passes %j on as it is, and leaves no variable for a client to expand",
    (path) => {
      expect(runWith('printf %s "$4"', "PreToolUse", { rules: [path] }).stdout).toBe(path);
      const text = commandText("gemini", "BeforeTool", { ...COMMAND, rules: [path] });
      expect(text).not.toMatch(/\$[\w{]/);
      expect(readCommand("gemini", text)).toMatchObject({ program: COMMAND.program, rules: [path] });
    },
  );

  test.each([
    ["exit 0", "PreToolUse", 0, /^$/],
    ["exit 1", "PreToolUse", 2, /could not run/],
    ["kill -9 $$", "PostToolUse", 2, /could not run/],
    ["echo why >&2; exit 2", "PreToolUse", 2, /^why\n$/],
    ["echo why >&2; exit 2", "UserPromptSubmit", 1, /^why\n$/],
    ["exit 127", "SessionStart", 1, /could not run/],
  ])("turns %j on %s into exit code %d", (script, event, status, stderr) => {
    expect(runWith(script, event)).toMatchObject({ status, stderr: expect.stringMatching(stderr) });
  });

  test("blocks if the store's variable is needed and missing", () => {
    expect(runWith("exit 0", "PreToolUse", { needsStoreVariable: true }).status).toBe(2);
  });

  test.each([
    ["specplan hook claude --rules=x", true],
    ["npx -y specplan@1 hook claude || { echo failed >&2; exit 2; }", true],
    ["node /usr/lib/node_modules/specplan/dist/cli/main.js hook claude", true],
    ["specplan hook codex", false],
    ["echo specplan hook claude", false],
    ["audit && specplan hook claude", false],
    ["/opt/other/dist/cli/main.js hook claude --like specplan", false],
  ])("%j is specplan's hook: %s", (text, isOwn) => {
    expect(readCommand("claude", text) !== undefined).toBe(isOwn);
  });
});

describe("JSON settings", () => {
  const full = { model: "m", hooks: { PreToolUse: [{ matcher: "Bash", hooks: [FOREIGN] }], Stop: [] }, z: 1 };

  test.each([
    undefined,
    "{}",
    "{}\n",
    "{ }",
    '{"a":1}',
    JSON.stringify(full),
    JSON.stringify(full, null, 4),
    JSON.stringify(full, null, "\t").replaceAll("\n", "\r\n"),
    '{\n  "hooks": {}\n}\n',
    '{\n  "hooks": {\n    "PreToolUse": []\n  }\n}\n',
    '// top\n{\n  "a": 1 // one\n  /* last */\n}\n',
    '{\n  "hooks": {\n    // none yet\n  },\n}\n',
    '{\n  "a": [1,],\n}\n',
    "{ // nothing\n}",
  ])("%j gets the hook once, and is as before after an uninstall", (before) => {
    const installed = jsonWithHook("claude", settings(before), COMMAND);
    expect(
      findEntries("claude", json(installed))
        .map(({ event }) => event)
        .sort(),
    ).toEqual([...HOOK_EVENTS.claude].sort());
    expect(jsonWithHook("claude", settings(installed), COMMAND)).toBe(installed);
    expect(jsonWithHook("claude", settings(jsonWithHook("claude", settings(before), OTHER)), COMMAND)).toBe(installed);
    expect(jsonWithoutHook("claude", settings(installed))).toBe(before);
  });

  test.each([2, 4, "\t"])("follows an indentation of %j, and CRLF", (indent) => {
    const format = (value: unknown) => JSON.stringify(value, null, indent).replaceAll("\n", "\r\n");
    const installed = jsonWithHook("claude", settings(format(full)), COMMAND);
    expect(installed).toBe(format(json(installed)));
  });

  test("keeps the other hooks of a group, and takes its own out from under a matcher", () => {
    const own = { type: "command", command: "specplan hook claude", async: true };
    const hooks = {
      PreToolUse: [{ matcher: "Bash", hooks: [own, FOREIGN] }],
      PostToolUse: [{ hooks: [own, FOREIGN, own] }],
    };
    const installed = jsonWithHook("claude", settings(JSON.stringify({ hooks }, null, 2)), COMMAND);
    const handler = {
      type: "command",
      command: commandText("claude", "PreToolUse", COMMAND),
      timeout: 60,
      onFailure: "block",
    };
    expect(json(installed).hooks.PreToolUse).toEqual([{ matcher: "Bash", hooks: [FOREIGN] }, { hooks: [handler] }]);
    expect(json(installed).hooks.PostToolUse).toEqual([{ hooks: [handler, FOREIGN] }]);
    expect(json(jsonWithoutHook("claude", settings(installed))!)).toEqual({
      hooks: { PreToolUse: [{ matcher: "Bash", hooks: [FOREIGN] }], PostToolUse: [{ hooks: [FOREIGN] }] },
    });
  });

  test.each([
    undefined,
    '{ "hooksConfig": { "enabled": false } }',
    '{ "hooksConfig": { "enabled": true } }',
    '{ "hooksConfig": {} }',
  ])("pins Gemini's hooks in the managed file %j, until the uninstall", (before) => {
    const first = jsonWithHook("gemini", settings(before, "managed"), OTHER);
    const installed = jsonWithHook("gemini", settings(first, "managed"), COMMAND);
    expect(json(installed).hooksConfig).toEqual({ enabled: true });
    expect(jsonWithoutHook("gemini", settings(installed, "managed"))).toBe(before);
  });
});

describe("Codex's managed file", () => {
  const foreign =
    '[[hooks.PreToolUse]]\nmatcher = "Bash"\n[[hooks.PreToolUse.hooks]]\ntype = "command"\ncommand = "audit"\n';

  test.each([
    undefined,
    '# ours\nallowed_sandbox_modes = ["read-only"] # why',
    "[features] # flags\r\napps = false\r\n",
    "[features]\nhooks = false # for now\n[other]\nhooks = false\n",
    "[other]\nhooks = false\n[features]\nhooks = true\n",
    "features.apps = false\n",
    "features = { hooks = false }\n",
    '[hooks]\nmanaged_dir = "/opt/hooks"\n',
    foreign,
  ])("%j gets the hook and the pin, and is as before after an uninstall", (before) => {
    const installed = tomlWithHook(settings(tomlWithHook(settings(before), OTHER)), COMMAND);
    const value = parseToml("f", installed);
    expect(findEntries("codex", value).map(({ command }) => command.program)).toEqual(
      HOOK_EVENTS.codex.map(() => COMMAND.program),
    );
    expect(value.features).toMatchObject({ hooks: true });
    expect(tomlWithHook(settings(installed), COMMAND)).toBe(installed);
    expect(tomlWithoutHook(settings(installed))).toBe(before);
  });

  test("keeps what the administrator has added since", () => {
    const edited = `${tomlWithHook(settings(), COMMAND).replace("hooks = true", "apps = false\n$&")}\n${foreign}`;
    expect(parseToml("f", tomlWithoutHook(settings(edited))!)).toEqual(
      parseToml("f", `features.apps = false\n${foreign}`),
    );
  });

  test("refuses an edit that would lose a setting, or break the file", () => {
    const inside = tomlWithHook(settings(), COMMAND).replace("# End", `${foreign}$&`);
    expect(() => tomlWithoutHook(settings(inside))).toThrow("edited by hand");
    expect(() => tomlWithHook(settings("hooks = { PreToolUse = [] }"), COMMAND)).toThrow("[[hooks.EVENT]]");
    expect(() => tomlWithHook(settings("features = { apps = true }"), COMMAND)).toThrow("Set features.hooks");
  });
});
