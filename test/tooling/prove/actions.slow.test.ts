// Invariants and diffs about scripts and actions.
import { prove } from "../../../src";
import { diff } from "../../../src/tooling/author/diff/diff";
import { FACTS, STEP } from "../../properties/action-policies";
import { file } from "../../support/files";
import { snapshot } from "../author/diff-policies";

const APP = { "tool.key": "app/run" };
const override = (name: string, type: string, params: object) => ({
  name,
  phase: "override",
  when: APP,
  event: { type, params },
});
const SHELL = override("action", "setAction", { kind: "shell", script: "cmd" });
const deny = (when: object) => ({ name: "deny", phase: "call", when: { ...APP, ...when }, event: { type: "deny" } });
const script = (operator: string, value: unknown) => ({ "action.command": { [operator]: value } });
const inEtc = (key: string) => ({ [`action.${key}`]: { "someFact:under": "/etc" } });
const stackOf = (rules: object[], more = {}) => ["portable", file({ facts: FACTS, rules, ...more })];

test.each<[object, object, string]>([
  [script("runs", ["rm", "git push --force"]), script("runs", "git push --force"), "proved"],
  [script("runs", "git push"), script("visiblyRuns", "git push -f origin"), "proved"],
  [script("not:runsOnly", ["ls", "git status"]), script("runs", ["rm", "git push"]), "proved"],
  [script("not:runsOnly", ["ls"]), script("not:runsOnly", ["ls", "pwd"]), "proved"],
  [inEtc("deletes"), inEtc("deletes"), "proved"],
  [script("runs", "git push --force"), script("runs", "git push"), "refuted"],
  [script("visiblyRuns", "git push"), script("runs", "git push"), "refuted"],
  [script("visiblyRuns", "ls"), { all: [script("runs", "ls"), script("not:runs", "ls")] }, "refuted"],
  [script("not:runsOnly", ["ls", "git"]), script("runs", "git push"), "refuted"],
  [script("runs", ["rm", "git clean -f !-n"]), script("visiblyRuns", "git clean -f !-n"), "proved"],
  [script("runs", "git clean -f !-n"), script("runs", "git clean -f"), "refuted"],
  [script("runs", "git push '+*'"), script("visiblyRuns", "git push +*"), "refuted"],
  [script("runs", "git checkout main"), script("visiblyRuns", "git checkout -b main"), "refuted"],
  [script("not:runsOnly", ["mkfs.x"]), script("visiblyRuns", "mkfs.*"), "refuted"],
  [inEtc("deletes"), inEtc("writes"), "refuted"],
  [inEtc("paths"), { "action.hosts": { contains: "a.example" } }, "refuted"],
])("with a rule that denies %j, the claim that %j is never allowed is %s", async (denied, claimed, expected) => {
  const invariants = [{ name: "claim", never: "allowed", when: { ...APP, ...claimed } }];
  const proofs = await prove({ rules: stackOf([SHELL, deny(denied)], { invariants }) });
  expect(proofs.invariants.at(-1)).toMatchObject({ name: "claim", result: expected });
});

const kept = (operator: string, value: string) => ({ kept: { [`someFact:${operator}`]: value } });
const excepting = (globs: string[]) => ({
  values: { skipped: { type: "string[]", default: globs } },
  facts: { ...FACTS, kept: { type: "string[]", from: "action.paths", except: "values.skipped" } },
});
const paths = (operator: string, value: string) => ({ "action.paths": { [`someFact:${operator}`]: value } });

test.each<[object, object, string]>([
  [paths("iglob", "*.env"), paths("glob", "*/.ENV"), "proved"],
  [paths("glob", "*.env"), paths("iglob", "*.env"), "refuted"],
  [paths("glob", "/etc/*"), kept("glob", "/etc/*"), "proved"],
  [kept("glob", "/etc/*"), paths("glob", "/etc/*.key"), "proved"],
  [kept("glob", "/etc/*"), paths("glob", "/etc/*"), "refuted"],
])("with a lock that denies %j, the claim that %j is never allowed is %s", async (denied, claimed, expected) => {
  const invariants = [{ name: "claim", never: "allowed", when: { ...APP, ...claimed } }];
  const rules = stackOf([SHELL, { ...deny(denied), locked: true }], { invariants, ...excepting(["*.pub"]) });
  expect((await prove({ rules })).invariants.at(-1)).toMatchObject({ name: "claim", result: expected });
});

test.each([true, false])("a glob more under except is a widening (with the solver: %s)", async (derive) => {
  const side = (globs: string[]) => snapshot(stackOf([SHELL, deny(kept("glob", "/etc/*"))], excepting(globs)));
  const steps = new Map(derive ? [] : [["step", STEP]]);
  const { effects } = await diff(side([]), side(["*.pub"]), { steps, derive });
  expect(effects).not.toEqual([]);
  if (derive) expect(effects.map(({ direction }) => direction)).toContain("widened");
});

const PUSH = deny(script("runs", "git push"));

describe.each([true, false])("a diff (with the solver: %s)", (derive) => {
  async function directions(before: object[], after: object[]) {
    const steps = new Map(derive ? [] : [["step", STEP]]);
    const { effects, proofs } = await diff(snapshot(stackOf(before)), snapshot(stackOf(after)), { steps, derive });
    const found = (["widened", "narrowed"] as const).filter((kind) => effects.some((each) => each.direction === kind));
    return { found, isDecided: Object.values(proofs).every(({ result }) => result !== "unknown") };
  }

  test.each<[string, object, object, string[]]>([
    ["a reordered list", script("runs", ["rm", "git push"]), script("runs", ["git push", "rm"]), []],
    ["a pattern less", script("runs", ["rm", "git push"]), script("runs", "rm"), ["widened"]],
    ["a pattern more", script("visiblyRuns", ["rm"]), script("visiblyRuns", ["rm", "ls"]), ["narrowed"]],
    ["a longer allow-list", script("not:runsOnly", ["ls"]), script("not:runsOnly", ["ls", "pwd"]), ["widened"]],
  ])("of %s", async (_, before, after, found) =>
    expect(await directions([SHELL, deny(before)], [SHELL, deny(after)])).toEqual({ found, isDecided: derive }),
  );

  test.each<[string, object[]]>([
    ["is removed", [PUSH]],
    ["names another parameter", [override("action", "setAction", { kind: "shell", script: "other" }), PUSH]],
  ])("is a widening if a setAction %s", async (_, after) =>
    expect((await directions([SHELL, PUSH], after)).found).toContain("widened"),
  );
});

test("switching off a rule of coding-agent is a widening with an example, and narrows nothing", async () => {
  const toggles = { rules: { "coding-agent/force-push": false } };
  const sides = [snapshot(["coding-agent"]), snapshot(["coding-agent"], toggles)] as const;
  const { effects, proofs } = await diff(...sides, { timeoutMs: 150_000 });
  expect(proofs).toMatchObject({ widened: { result: "refuted" }, narrowed: { result: "proved" } });
  expect(effects[0].call?.arguments).toMatchObject({ command: expect.stringContaining("git push") });
}, 180_000);
