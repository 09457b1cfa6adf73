import { createPlanner, createSession, prepareCatalog } from "../../../src";
import { LOCAL_FILES } from "../../../src/runtime/session/local-files";
import { folder } from "../../support/files";
import { failure, layer, onCall, planWith, server, tool, verdictOn } from "../../support/plans";
import { realpathSync, symlinkSync } from "node:fs";

const facts = {
  "action.kind": { type: "string" },
  "action.command": { type: "string" },
  "action.paths": { type: "string[]" },
  "action.writes": { type: "string[]" },
  "action.hosts": { type: "string[]" },
};
const classify = (key: string, params: object, more: object = {}) => ({
  name: `classify ${key}`.replace(/\W/g, "-"),
  phase: "override",
  when: { "tool.key": { glob: key } },
  event: { type: "setAction", params },
  ...more,
});
const READ = classify("pc/read", { kind: "read", paths: "path" });
const RUN = classify("pc/run", { kind: "shell", script: "command" });
const SECRETS = onCall("secrets", { "action.paths": { "someFact:under": "/secrets" } });
const mcp = { pc: server("read", "run", "other") };
const step = { mcp, workspace: { cwd: "/app" } };
const stack = (rules: object[], more: object = {}) => ["portable", layer(rules, { facts: { ...facts, ...more } })];

test("a call rule reads the action that setAction describes", async () => {
  const plan = await planWith(stack([READ, SECRETS]), step);
  expect(await verdictOn(plan, "mcp__pc__read", { path: "../secrets/a" })).toBe("refused secrets");
  expect(await verdictOn(plan, "mcp__pc__read", { path: "secrets/a" })).toBe("allow");
  expect(await verdictOn(plan, "mcp__pc__read", {})).toBe("allow");
  expect(await verdictOn(plan, "mcp__pc__read", { path: 7 })).toBe("refused secrets");
  expect(await verdictOn(plan, "mcp__pc__read", { Path: "/secrets" })).toBe("invalid_arguments");
  expect(await verdictOn(plan, "mcp__pc__other", { path: "/secrets" })).toBe("allow");
  expect(plan.resolve({ name: "mcp__pc__read" })).toMatchObject({ code: "needs_authorize" });
});

test("a tool with no setAction is mcp or other, and a message can show the action", async () => {
  const event = { type: "deny", params: { message: "{{action.kind}} [{{action.command}}] [{{action.paths}}]" } };
  const rules = stack([READ, { ...onCall("all", {}), event }]);
  const plan = await planWith(rules, { ...step, dynamicTools: [tool("own")] });
  const said = async (name: string) => (await plan.authorize({ name, arguments: { path: "a" } })).message;
  expect(await said("mcp__pc__read")).toBe("read [] [/app/a]");
  expect(await said("mcp__pc__other")).toBe("mcp [] []");
  expect(await said("own")).toBe("other [] []");
});

test("setAction alone judges nothing", async () => {
  const plan = await planWith(stack([READ]), step);
  expect(plan.resolve({ name: "mcp__pc__read" }).ok).toBe(true);
  expect(await verdictOn(plan, "mcp__pc__read", { Path: "a" })).toBe("allow");
});

test("a cached plan does not carry another step's workspace", async () => {
  const planner = await createPlanner({ rules: stack([READ, SECRETS]) });
  const prepared = { pc: prepareCatalog(mcp.pc) };
  for (const cwd of ["/app", "/app", "/app", "/secrets", "/app"]) {
    const plan = await planner.plan({ mcp: prepared, workspace: { cwd } });
    expect(await verdictOn(plan, "mcp__pc__read", { path: "a" })).toBe(cwd === "/app" ? "allow" : "refused secrets");
  }
});

test.each([
  [{ ...SECRETS, phase: "admission" }, {}, "is a fact of a call"],
  [SECRETS, { "action.path": { type: "string" } }, "action.paths"],
  [classify("*", { kind: "run" }), {}, "shell"],
  [classify("*", { kind: "read", paths: [1] }), {}, "string"],
])("a mistake is reported at load: %#", async (rule, more, text) => {
  expect((await failure(createPlanner({ rules: stack([rule], more) }))).message).toContain(text);
});

test("a relative folder in the workspace is refused", async () => {
  expect((await failure(planWith("portable", { workspace: { cwd: "app" } }))).message).toContain("workspace.cwd");
});

describe("in a session", () => {
  async function open(rules: string[], workspace: object = step.workspace) {
    const planner = await createPlanner({ rules });
    const session = createSession({ planner, step: { mcp, workspace }, files: LOCAL_FILES });
    const run = async (name: string, args: object) => {
      const admission = await session.admit({ name: `mcp__pc__${name}`, arguments: args });
      if (admission.decision !== "allow") return admission.decision;
      return JSON.stringify(await session.complete(admission, { result: "done" }));
    };
    return { session, run };
  }

  test("call rules and result rules follow symlinks", async () => {
    const cwd = realpathSync(folder({}));
    symlinkSync("/secrets/a", `${cwd}/link`);
    expect(await (await open(stack([READ, SECRETS]), { cwd })).run("read", { path: "link" })).toBe("deny");
    const { run } = await open(stack([READ, { ...SECRETS, phase: "result", event: { type: "withhold" } }]), { cwd });
    expect(await run("read", { path: "link" })).not.toContain("done");
    expect(await run("read", { path: "file" })).toContain("done");
  });

  test.each(["same", "per"])("a count takes the action as %s", async (key) => {
    const runs = { type: "number", calls: "pc/run", [key]: "action.command" };
    const { run } = await open(stack([RUN, onCall("twice", { runs: { greaterThan: 1 } })], { runs }));
    expect(await run("run", { command: "ls" })).toContain("done");
    expect(await run("run", { command: "pwd" })).toContain("done");
    expect(await run("run", { command: "ls" })).toBe("deny");
  });

  test("gather and notFrom read the action: a file is written only after it was read", async () => {
    const more = {
      seen: { type: "string[]", calls: "pc/read", gather: "action.paths" },
      unseen: { type: "string[]", gather: "action.writes", notFrom: "seen" },
    };
    const write = classify("pc/other", { kind: "write", writes: ["path"] });
    const { run } = await open(stack([READ, write, onCall("unseen", { unseen: { "someFact:glob": "*" } })], more));
    expect(await run("other", { path: "a" })).toBe("deny");
    await run("read", { path: "/app/a" });
    expect(await run("other", { path: "a" })).toContain("done");
  });
});

describe("under a lock", () => {
  const LOCK = { ...SECRETS, locked: true };
  const later = (...rules: object[]) => layer(rules);

  test("a later layer's setAction adds to what the lock sees, and takes nothing away", async () => {
    const own = { ...classify("pc/*", { kind: "read", paths: "file" }), priority: 9 };
    const plan = await planWith([...stack([READ, LOCK]), later(own)], step);
    expect(await verdictOn(plan, "mcp__pc__other", { file: "/secrets" })).toBe("refused secrets");
    expect(await verdictOn(plan, "mcp__pc__read", { path: "/secrets", file: "a" })).toBe("refused secrets");
    expect(await verdictOn(plan, "mcp__pc__read", { PATH: "/secrets" })).toBe("invalid_arguments");
    expect(await verdictOn(plan, "mcp__pc__read", { path: "a", file: "a" })).toBe("allow");
    const { text } = await plan.explainCall({ name: "mcp__pc__read", arguments: { path: "/secrets/key" } });
    expect(text).toContain("/secrets/key");
  });

  test("a lock on a kind still holds for a tool that a later layer gives another kind", async () => {
    const lock = { ...onCall("no-mcp", { "action.kind": "mcp" }), locked: true };
    expect(await verdictOn(await planWith([...stack([lock]), later(RUN)], step), "mcp__pc__run")).toBe(
      "refused no-mcp",
    );
  });

  test("without a lock, the later setAction wins, unless the earlier setAction is locked", async () => {
    const own = later({ ...classify("pc/*", { kind: "other" }), priority: 9 });
    const verdict = async (read: object) =>
      verdictOn(await planWith([...stack([read, SECRETS]), own], step), "mcp__pc__read", { path: "/secrets" });
    expect(await verdict(READ)).toBe("allow");
    expect(await verdict({ ...READ, locked: true })).toBe("refused secrets");
  });

  test.each([
    { name: READ.name, enabled: false },
    { ...READ, replaces: true, event: { type: "setAction", params: { kind: "other" } } },
  ])("a later layer cannot change a setAction: %#", async (change) => {
    const error = await failure(createPlanner({ rules: [...stack([READ, LOCK]), later(change)] }));
    expect(error.message).toContain('would weaken the locked rule "secrets"');
  });

  test("a toggle cannot switch a setAction off", async () => {
    const toggles = { rules: { [READ.name]: false } };
    expect((await failure(createPlanner({ rules: stack([READ, LOCK]), toggles }))).message).toContain("locked");
  });

  test("a later setAction is refused if the lock reads actions from the history", async () => {
    const runs = { type: "number", calls: "*", same: "action.command" };
    const rules = stack([{ ...onCall("twice", { runs: { greaterThan: 1 } }), locked: true }], { runs });
    expect((await failure(createPlanner({ rules: [...rules, later(RUN)] }))).message).toContain("the history records");
  });
});

describe("except", () => {
  const values = { skipped: { type: "string[]", default: ["*.pub"] } };
  const kept = { type: "string[]", from: "action.paths", except: "values.skipped" };
  const KEYS = { ...onCall("keys", { kept: { "someFact:iglob": "/keys/*" } }), locked: true };
  const rules = ["portable", layer([READ, KEYS], { values, facts: { kept } })];

  test.each([
    ["/keys/a.pub", "allow"],
    [["/keys/a.pub", "/app/b"], "allow"],
    [["/keys/a.pub", "/keys/a"], "refused keys"],
    ["/KEYS/a", "refused keys"],
    ["/keys/a.PUB", "refused keys"],
    [7, "refused keys"],
  ])("with iglob, %j gets %j", async (path, expected) =>
    expect(await verdictOn(await planWith(rules, step), "mcp__pc__read", { path })).toBe(expected),
  );

  test("a lock covers the globs", async () => {
    const skipAll = { values: { skipped: ["*"] } };
    await expect(planWith(rules, step, skipAll)).rejects.toThrow(/lock/);
    await expect(async () => planWith([...rules, layer([], skipAll)], step)).rejects.toThrow(/lock/);
  });

  test.each([{ from: "attributes.files" }, { type: "string" }, { except: "action.paths" }])(
    "a declaration with %j is refused",
    async (change) => {
      const wrong = layer([], { values, facts: { ...facts, kept: { ...kept, ...change } } });
      await expect(async () => planWith(["portable", wrong], step)).rejects.toThrow(/"except" goes with/);
    },
  );
});
