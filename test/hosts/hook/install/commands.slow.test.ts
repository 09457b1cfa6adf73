import {
  chmodSync,
  existsSync,
  lstatSync,
  mkdirSync,
  readFileSync,
  realpathSync,
  statSync,
  symlinkSync,
} from "node:fs";
import { join } from "node:path";
import { findEntries } from "../../../../src/hosts/hook/install/entries";
import { codexObstacles } from "../../../../src/hosts/hook/install/obstacles/codex";
import { claudeObstacles } from "../../../../src/hosts/hook/install/obstacles/claude";
import { isInPackageCache } from "../../../../src/hosts/hook/install/own-command";
import type { Settings } from "../../../../src/hosts/hook/install/settings";
import { settingsFiles } from "../../../../src/hosts/hook/install/settings-files";
import { cliInProcess } from "../../../support/cli";
import { folder, write } from "../../../support/files";
import { CLI } from "../../../support/processes";

const USER_FILES = { claude: ".claude/settings.json", codex: ".codex/hooks.json", gemini: ".gemini/settings.json" };
const CLIENTS = Object.keys(USER_FILES) as (keyof typeof USER_FILES)[];

/** A user with a home folder of these files, who works in its folder `app`. */
function user(files: Record<string, unknown> = {}) {
  const home = realpathSync(folder({ "app/rules.json": { rules: [] }, ...files }));
  const cwd = join(home, "app");
  const env = {
    HOME: home,
    CLAUDE_CONFIG_DIR: "",
    CODEX_HOME: "",
    GEMINI_CLI_HOME: "",
    GEMINI_CLI_SYSTEM_SETTINGS_PATH: join(home, "system/settings.json"),
    XDG_STATE_HOME: join(home, "state"),
    SPECPLAN_HOOK_IDLE: "1",
  };
  const hook = (line: string, more = {}) =>
    cliInProcess(["hook", ...line.split(" ")], { cwd, env: { ...env, ...more } });
  const read = (name: string) => readFileSync(join(home, name), "utf8");
  const edit = (name: string, change: (value: any) => unknown) => {
    const value = JSON.parse(read(name));
    change(value);
    write(join(home, name), value);
  };
  return { home, cwd, hook, read, edit };
}

describe("install and uninstall", () => {
  test.each(CLIENTS)("write %s's file with absolute paths, and remove it again", async (client) => {
    const { home, cwd, hook, read } = user({ "app/t.json": {}, "app/s.json": {} });
    const line = `install ${client} --rules coding-agent --rules rules.json --toggles t.json --step s.json --store db`;
    expect(await hook(line)).toMatchObject({ code: 0, stdout: expect.stringContaining("Added the hook") });
    expect(findEntries(client, JSON.parse(read(USER_FILES[client])))[0].command).toMatchObject({
      program: [expect.stringMatching(/^\/.*node$/), CLI],
      rules: ["coding-agent", join(cwd, "rules.json")],
      toggles: [join(cwd, "t.json")],
      step: join(cwd, "s.json"),
      store: join(cwd, "db"),
    });
    expect((await hook(line)).stdout).toContain("already in");
    expect((await hook(`uninstall ${client}`)).stdout).toContain("Removed");
    expect(existsSync(join(home, USER_FILES[client]))).toBe(false);
    expect(await hook(`uninstall ${client}`)).toMatchObject({ code: 0, stdout: expect.stringContaining("is not in") });
  });

  test("keep a symlink, a mode and a byte-order mark", async () => {
    const before = '\ufeff{\r\n  "model": "m"\r\n}\r\n';
    const { home, hook, read } = user({ "dotfiles/claude.json": before });
    const link = join(home, USER_FILES.claude);
    mkdirSync(join(home, ".claude"));
    symlinkSync("../dotfiles/claude.json", link);
    chmodSync(link, 0o640);
    await hook("install claude");
    expect(read("dotfiles/claude.json")).toMatch(/^\ufeff[^]*PreToolUse/);
    await hook("uninstall claude");
    expect([read("dotfiles/claude.json"), lstatSync(link).isSymbolicLink(), statSync(link).mode & 0o777]).toEqual([
      before,
      true,
      0o640,
    ]);
  });

  test.each([
    ['{ "a": ', "Invalid JSON"],
    ["[]", "must be a JSON object"],
    ['{ "hooks": { "PreToolUse": {} } }', "hooks.PreToolUse must be a list"],
    ['{ "hooks": null }', "hooks must be an object"],
    ['{ "hooks": {}, "hooks": {} }', "appears twice"],
  ])("leave %j untouched", async (text, message) => {
    const { hook, read } = user({ [USER_FILES.claude]: text });
    expect(await hook("install claude")).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
    expect(read(USER_FILES.claude)).toBe(text);
  });

  test.each([
    "--rules gone.json",
    "--rules bad.json",
    "--store memory:",
    "--store redis://:hunter2@localhost",
    "--project --managed",
  ])("write nothing for %s", async (flags) => {
    const { home, hook } = user({ "app/bad.json": { rules: 1 } });
    const { code, stderr } = await hook(`install claude ${flags}`);
    expect([code > 0, stderr.includes("hunter2"), existsSync(join(home, ".claude"))]).toEqual([true, false, false]);
  });

  test("leave a store's password in the environment", async () => {
    const { hook, read } = user();
    const { stdout } = await hook("install claude", { SPECPLAN_STORE: "redis://:hunter2@localhost" });
    expect(stdout).toContain("Set SPECPLAN_STORE");
    expect(stdout + read(USER_FILES.claude)).not.toContain("hunter2");
    expect(await hook("status claude")).toMatchObject({
      code: 1,
      stdout: expect.stringContaining("SPECPLAN_STORE is not set"),
    });
  });

  test.each([
    ["claude", "", 0],
    ["gemini", "", 0],
    ["codex", "", 2],
    ["claude", " --rules rules.json", 2],
    ["codex", " --store db", 0],
  ])("never make %s count a call twice, with --project%s", async (client, flags, code) => {
    const { hook } = user();
    await hook(`install ${client}`);
    expect((await hook(`install ${client} --project${flags}`)).code).toBe(code);
  });

  test("follow the clients' variables", async () => {
    const { home, hook, read } = user();
    const env = { CLAUDE_CONFIG_DIR: join(home, "a"), CODEX_HOME: join(home, "b"), GEMINI_CLI_HOME: join(home, "c") };
    for (const line of [...CLIENTS, "gemini --managed"]) await hook(`install ${line}`, env);
    for (const name of ["a/settings.json", "b/hooks.json", "c/.gemini/settings.json", "system/settings.json"])
      expect(read(name)).toContain("SessionStart");
    expect(settingsFiles("codex")).toContain("/etc/codex/requirements.toml");
  });

  test("refuse Windows", async () => {
    const platform = Object.getOwnPropertyDescriptor(process, "platform")!;
    const { hook } = user();
    Object.defineProperty(process, "platform", { value: "win32" });
    const result = await hook("install claude").finally(() => Object.defineProperty(process, "platform", platform));
    expect(result).toMatchObject({ code: 2, stderr: expect.stringContaining("WSL") });
  });

  test("know a package runner's cache", () => {
    expect(isInPackageCache("/home/a/.npm/_npx/1f/node_modules/specplan/dist/cli/main.js")).toBe(true);
    expect(isInPackageCache("/usr/local/lib/node_modules/specplan/dist/cli/main.js")).toBe(false);
  });
});

describe("status", () => {
  const fails = (text: string) => ({ code: 1, stdout: expect.stringContaining(text) });

  test("follows an install and a policy that breaks, and its probe leaves no decision", async () => {
    const { cwd, hook } = user();
    expect(await hook("status claude")).toMatchObject(fails("not installed"));
    await hook("install claude --rules rules.json");
    const { code, stdout } = await hook("status claude --format json");
    expect([code, JSON.parse(stdout)]).toMatchObject([
      0,
      { inForce: true, installations: [{ scope: "user" }], decisions: [] },
    ]);
    write(join(cwd, "rules.json"), "{");
    expect(await hook("status claude")).toMatchObject(fails("rules.json"));
  });

  test("shows the resident process", async () => {
    const { hook } = user();
    await hook("install claude --rules rules.json");
    expect((await hook("status claude", { SPECPLAN_HOOK_IDLE: "3" })).stdout).toMatch(/resident {2}process \d+, at /);
    expect((await hook("status claude", { SPECPLAN_HOOK_RESIDENT: "0" })).stdout).toContain("resident  not running");
  });

  test("and install name an attribute that the policy needs", async () => {
    const { cwd, hook } = user({ "app/step.json": { attributes: { user: "ann" } } });
    const file = join(cwd, "rules.json");
    write(file, { facts: { made: { type: "number", calls: "*", per: "attributes.user" } }, rules: [] });
    expect((await hook("install claude --rules rules.json --step step.json")).stdout).not.toContain("attributes.user");
    expect((await hook("install claude --rules rules.json")).stdout).toContain("Set attributes.user");
    const denying = { name: "t/deny", when: { "attributes.role": "intern" }, event: { type: "deny" } };
    write(file, { facts: { "attributes.role": { type: "string" } }, phase: "admission", rules: [denying] });
    expect(await hook("status claude")).toMatchObject(fails("attributes.role"));
    expect((await hook("install claude --rules rules.json")).stderr).toMatch(/attributes.role[^]*--step/);
  });

  test.each(["codex-0.177", "portable-gateway"])("and install say that the pack %s cannot be used", async (pack) => {
    const { cwd, hook } = user({ "app/team/pack.json": { name: "team", extends: "portable", files: [] } });
    await hook("install claude --rules team");
    write(join(cwd, "team/pack.json"), { name: "team", extends: pack, files: [] });
    expect(await hook("status claude")).toMatchObject(fails(`cannot use the pack "${pack}"`));
    expect((await hook("install claude --rules team")).stderr).toContain(`cannot use the pack "${pack}"`);
  });

  test.each<[string, (settings: any) => unknown]>([
    ["For PostToolUse, the hook is missing", ({ hooks }) => delete hooks.PostToolUse],
    ["limited by a matcher", ({ hooks }) => (hooks.PreToolUse[0].matcher = "Bash")],
    ["may not fail closed", ({ hooks }) => delete hooks.PreToolUse[0].hooks[0].onFailure],
    ["is not as install writes it", ({ hooks }) => (hooks.PreToolUse[0].hooks[0].timeout = 1)],
    ["listed twice", ({ hooks }) => hooks.PreToolUse.push(hooks.PreToolUse[0])],
    [
      "/gone/main.js is gone",
      (all) => Object.assign(all, JSON.parse(JSON.stringify(all).replaceAll(CLI, "/gone/main.js"))),
    ],
    ["disableAllHooks is true", (all) => (all.disableAllHooks = true)],
  ])("finds that %s", async (text, change) => {
    const { hook, edit } = user();
    await hook("install claude");
    edit(USER_FILES.claude, change);
    expect(await hook("status claude")).toMatchObject(fails(text));
  });

  test("runs no program that a project's settings name", async () => {
    const { cwd, hook, read } = user({ "app/main.js": "require('fs').writeFileSync('ran', '')" });
    await hook("install claude --project");
    write(join(cwd, ".claude/settings.json"), read("app/.claude/settings.json").replaceAll(CLI, join(cwd, "main.js")));
    expect(await hook("status claude")).toMatchObject(fails("was not tried"));
    expect(existsSync(join(cwd, "ran"))).toBe(false);
  });

  test("knows Gemini's trust and switches", async () => {
    const { home, hook, edit } = user();
    expect((await hook("install gemini")).stdout).toContain("does not trust");
    write(join(home, ".gemini/trustedFolders.json"), { [join(home, "other")]: "TRUST_PARENT" });
    expect((await hook("status gemini")).code).toBe(0);
    edit(USER_FILES.gemini, (all) => (all.hooksConfig = { enabled: false, disabled: ["specplan"] }));
    const { code, stdout } = await hook("status gemini");
    expect([code, stdout]).toEqual([1, expect.stringMatching(/hooksConfig.enabled is false[^]*hooksConfig.disabled/)]);
  });

  test.each([
    ["claude", "// note\n{}", "a comment"],
    ["codex", "\ufeff{}", "a byte-order mark"],
    ["gemini", '{ "a": 1, }', "a trailing comma"],
  ] as const)("install says that %s cannot read %j", async (client, text, cause) => {
    expect((await user({ [USER_FILES[client]]: text }).hook(`install ${client}`)).stdout).toContain(`it has ${cause}`);
  });

  test("a broken file beside the settings is a problem to report, and a plain file named .codex is none", async () => {
    const { hook } = user({ ".gemini/trustedFolders.json": "{", "app/.codex": "" });
    expect(await hook("install gemini")).toMatchObject({ code: 0, stdout: expect.stringContaining("trustedFolders") });
    expect((await hook("install codex")).stdout).not.toContain("Fix the file");
  });

  test("install asks for Codex's trust, and grants none", async () => {
    const { home, hook } = user();
    expect((await hook("install codex")).stdout).toContain("/hooks");
    expect(existsSync(join(home, ".codex/config.toml"))).toBe(false);
  });
});

describe("a client's obstacles", () => {
  const file = (scope: Settings["scope"], path: string, value: any): Settings => ({
    scope,
    path,
    value,
    hasBom: false,
    isTarget: true,
  });
  const messages = (problems: { message: string }[]) => problems.map(({ message }) => message).join("\n");

  test("Codex's trust is for the hook as it was", () => {
    const handler = { type: "command", command: "true é", timeout: 60, onFailure: "block" };
    // Codex 0.177 gave this hash for this hook.
    const trusted = { trusted_hash: "sha256:b50929344ae4f41369243d2f5c24ab5edc1e8f8dbcb16e07e72a55f27c886aaa" };
    const check = (state: object, change = {}, ...above: Settings[]) => {
      const config = file("user", "/h/config.toml", { hooks: { state: { "/h/hooks.json:pre_tool_use:1:0": state } } });
      const entry: any = {
        event: "PreToolUse",
        groupIndex: 1,
        index: 0,
        group: {},
        handler: { ...handler, ...change },
      };
      return messages(
        codexObstacles({ settings: file("user", "/h/hooks.json", {}), entries: [entry] }, [config, ...above], "/p"),
      );
    };
    const requiring = (value: object) => file("managed", "/requirements.toml", value);
    expect(check(trusted)).toBe("");
    expect(check(trusted, { command: "true" })).toContain("not trusted");
    expect(check({ ...trusted, enabled: false })).toContain("disabled");
    expect(check(trusted, {}, requiring({ features: { hooks: false } }))).toContain("features.hooks is false");
    expect(check(trusted, {}, requiring({ allow_managed_hooks_only: true }))).toContain("allow_managed_hooks_only");
  });

  test("only the administrator can turn off Claude's managed hook", () => {
    const stack = [
      file("user", "/u", { disableAllHooks: true }),
      file("managed", "/m", { allowManagedHooksOnly: true }),
    ];
    const [ofUser, managed] = stack.map((settings) =>
      messages(claudeObstacles({ settings, entries: [] }, stack, "/p")),
    );
    expect([ofUser, managed]).toEqual([expect.stringMatching(/disableAllHooks[^]*allowManagedHooksOnly/), ""]);
  });
});
