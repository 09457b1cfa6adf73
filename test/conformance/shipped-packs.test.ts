import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileAndLine } from "../../src/core/policy/report";
import { snapshotOf } from "../../src/core/policy/snapshot";
import { loadPolicy } from "../../src/runtime/planner/load/load";
import { PlanMaker } from "../../src/runtime/planner/make-plan";
import { runTest } from "../../src/tooling/author/run-tests";
import { findTestFiles, readTests } from "../../src/tooling/author/test-files";
import { ROOT } from "../support/files";
import { all, layer, numbered, PACKS, rule } from "../support/plans";
import { casesOf, RELEASES } from "./observe";

const maker = new PlanMaker();
const suites = [...PACKS, "portable-gateway", "coding-agent"].map((pack) => {
  const policy = loadPolicy([pack]);
  return { pack, policy, tests: readTests(findTestFiles(join(ROOT, "rules", pack)), policy) };
});

describe.each(suites)("$pack", ({ policy, tests }) => {
  test.each(tests)("$name", async (each) => expect((await runTest(each, policy, [], maker)).failures).toEqual([]));

  test("every rule and fact is described", () => {
    expect(
      [...policy.rules.values(), ...policy.facts.values()].filter(({ description }) => description === ""),
    ).toEqual([]);
  });
});

test("every shipped rule fires in a policy test or a recorded case", async () => {
  const neverFired = new Map(
    suites.flatMap(({ policy }) => [...policy.rules.values()].map((rule) => [fileAndLine(rule.place), rule.name])),
  );
  for (const { pack, policy, tests } of suites) {
    const fired = new Set<string>();
    for (const each of tests) (await runTest(each, policy, [], maker)).fired.forEach((name) => fired.add(name));
    for (const { step } of pack in RELEASES ? casesOf(pack) : []) {
      (
        await maker.make(snapshotOf(policy, []), step).then(
          ({ result }) => result.trace.fired(),
          (error) => [error.rule],
        )
      ).forEach((name) => fired.add(name));
    }
    for (const name of fired) neverFired.delete(fileAndLine(policy.rules.get(name)!.place));
  }
  // Some rules react only to an author's patch, so no shipped pack fires them by itself.
  const patched = loadPolicy([
    "base",
    layer([rule("long", "override", all(), "patch", { description: "x".repeat(999) })]),
  ]);
  const step = { mcp: { s: { plugin: { name: "p", format: "agent" }, ...numbered(100) } } };
  for (const name of (await maker.make(snapshotOf(patched, []), step)).result.trace.fired())
    neverFired.delete(fileAndLine(patched.rules.get(name)!.place));
  expect([...neverFired.values()]).toEqual([]);
});

test("the core names no built-in tool, feature flag, kind of session or Codex version", () => {
  const words = suites.flatMap(({ policy }) => [
    ...[...policy.tools.values()].map(({ name }) => name),
    ...[...policy.facts.values()].map(({ feature }) => feature ?? ""),
  ]);
  // The providers' own wire types are also called tool_search and web_search.
  const banned = [
    ...words.filter((word) => word.includes("_") && !/^(tool|web)_search$/.test(word)),
    ...["exec", "wait"].flatMap((name) => [`"${name}"`, `"functions.${name}"`]),
    "guardian",
    "subagent",
    "codex-0",
  ];
  const files = (readdirSync(join(ROOT, "src"), { recursive: true }) as string[]).filter(
    (path) => path.endsWith(".ts") && !/^(core\/step|cli|hosts\/(http|service|inspector))\//.test(path),
  );
  const found = files.flatMap((path) => {
    const code = readFileSync(join(ROOT, "src", path), "utf8").replace(/\/\*[\s\S]*?\*\/|^\s*\/\/.*$/gm, "");
    // OpenAI Agents has a type of tool that is also called apply_patch.
    const sdkType = path.startsWith("hosts/adapters/openai-agents/") && "apply_patch";
    // A script can run a program that is also called apply_patch.
    const program = path === "core/actions/programs.ts" && "apply_patch";
    // The shell has a command that is also called exec.
    const builtin = path === "core/shell/programs.ts" && '"exec"';
    // A policy test has a kind of turn that is also called wait.
    const turnKey = /^tooling\/author\/(turns|run-conversation)\.ts$/.test(path) && '"wait"';
    return banned
      .filter(
        (word) => word !== sdkType && word !== program && word !== builtin && word !== turnKey && code.includes(word),
      )
      .map((word) => `${path}: ${word}`);
  });
  expect(found).toEqual([]);
});
