import { cpSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import ts from "typescript";
import { createPlanner, createSession } from "../../src";
import { createProgram } from "../../src/cli/program";
import { OPENAPI } from "../../src/hosts/service/openapi";
import { loadPolicy } from "../../src/runtime/planner/load/load";
import { openStore } from "../../src/runtime/store";
import { referenceOf } from "../../src/tooling/author/reference";
import { folder, ROOT } from "../support/files";
import { cli, run } from "../support/processes";
import * as promised from "./surface";

const evaluate = async (code: string) => JSON.parse((await run(process.execPath, ["-e", code])).stdout);

const namesOf = (items: readonly { name: string }[]) => items.map(({ name }) => name);
const missing = (names: readonly string[], actual: readonly string[]) => names.filter((name) => !actual.includes(name));

describe("the promised names exist:", () => {
  const { exports } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));

  test("subpaths", () => {
    expect(missing(promised.SUBPATHS, Object.keys(exports))).toEqual([]);
  });

  test.each(Object.entries(promised.EXPORTS))("the exports of %s", (subpath, names) => {
    const file = join(ROOT, exports[subpath].types);
    // Only the main entry point has an `export *`. Following the adapters' imports would load whole SDKs.
    const program = ts.createProgram([file], { noResolve: subpath !== ".", noLib: true, types: [] });
    const checker = program.getTypeChecker();
    const symbols = checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(file)!)!);
    expect(missing(names, namesOf(symbols))).toEqual([]);
  });

  test.each(Object.entries(promised.FLAGS))("the flags of specplan %s", (name, flags) => {
    const { options } = name
      .split(" ")
      .reduce((parent, word) => parent.commands.find((command) => command.name() === word)!, createProgram());
    const actual = options.map(({ long }) => long!);
    expect(missing(flags, actual)).toEqual([]);
  });

  test.each(Object.entries(promised.ROUTES))("the %s routes", (method, paths) => {
    const actual = Object.entries(OPENAPI.paths).flatMap(([path, methods]) => (method in methods ? path : []));
    expect(missing(paths, actual)).toEqual([]);
  });

  test("events, their parameters, and operators", () => {
    const { events, operators } = referenceOf(loadPolicy(["base"]));
    for (const [type, parameters] of Object.entries(promised.EVENTS))
      expect([type, missing(parameters, Object.keys(events[type].params))]).toEqual([type, []]);
    expect(missing(promised.OPERATORS, Object.keys(operators))).toEqual([]);
  });

  test.each(Object.entries(promised.PACKS))("the names of the pack %s", (pack, kinds) => {
    const policy = loadPolicy([pack]);
    const actual = { ...referenceOf(policy), rules: [...policy.rules.values()], invariants: policy.invariants };
    for (const [kind, names] of Object.entries(kinds)) expect(missing(names, namesOf(actual[kind]))).toEqual([]);
  });
});

const POLICIES = readdirSync(join(__dirname, "stored")).filter((name) => name.startsWith("format-"));

test.each(POLICIES)("files saved in %s still work", async (format) => {
  const cwd = join(__dirname, "stored", format);
  const passes = { code: 0, stderr: "" };
  expect(await cli(["check", "pack", "--toggles", "toggles.json", "--strict"], { cwd })).toMatchObject(passes);
  expect(await cli(["test", "pack", "--toggles", "toggles.json", "--min-coverage", "100"], { cwd })).toMatchObject(
    passes,
  );
});

test("scoped toggles and their journal, as saved in version 1, still work", async () => {
  const cwd = folder();
  cpSync(join(__dirname, "stored/journal-1"), cwd, { recursive: true });
  const toggle = async (action: string) => (await cli(["toggle", action, "--toggles", "toggles.json"], { cwd })).stdout;
  const { entries } = JSON.parse(readFileSync(join(cwd, "toggles.json.journal"), "utf8"));
  expect(await toggle("history")).toContain("undo of 4");
  expect(await toggle("show")).toContain(`togglesRevision ${entries.at(-1).after.togglesRevision}`);
  for (const at of [2, 1, 0])
    expect(await toggle("undo")).toContain(`togglesRevision ${entries[at].before.togglesRevision}`);
});

test("importing specplan loads no server, CLI, solver, sandbox, database, MCP client or SDK", async () => {
  const loaded: string[] = await evaluate(
    `require("specplan"); console.log(JSON.stringify(Object.keys(require.cache)))`,
  );
  const heavyModules =
    /dist\/(cli|hosts|runtime\/(mcp|sandbox))\/|dist\/tooling\/(?!prove\/index)|node_modules\/(z3-solver|fastify|pino|prom-client|commander|quickjs.*|@jitl|iovalkey|@photostructure|@?langchain|@?openai|ai|@anthropic-ai|@modelcontextprotocol)\//;
  expect(loaded).toContain(join(ROOT, "dist/runtime/planner/planner.js"));
  expect(loaded.filter((path) => heavyModules.test(path))).toEqual([]);
});

test("the generated schemas and reference pages are up to date", async () => {
  expect(await run(process.execPath, ["scripts/generate.mjs", "--check"])).toMatchObject({ code: 0, stderr: "" });
});

test("a store in a folder, as saved in version 1, opens whole", async () => {
  const cwd = folder();
  cpSync(join(__dirname, "stored/store-1"), cwd, { recursive: true });
  const saved = (path: string) => JSON.parse(readFileSync(join(__dirname, "stored", path), "utf8"));
  const store = await openStore(join(cwd, "state"));
  const session = createSession({
    planner: await createPlanner({ rules: ["portable"], toggles: { ask: ["refund"] } }),
    step: { provider: { api: "chat" } },
    tools: { refund: { execute: () => "Refunded." } },
    ...{ store, id: "acme/é", approve: "later" as const },
  });
  await session.plan();
  const state = saved("session-1/state.json");
  expect(session.toJSON()).toEqual({
    ...state,
    calledTools: [...state.calledTools, "functions.refund", "functions.read"],
  });

  expect(await store.approvals()).toMatchObject([{ arguments: { amount: 4 }, requester: "user-7" }]);
  expect(await session.conversation.withPause("paused_1", ({ record }) => record)).toMatchObject({ isOver: false });
  const admit = async (amount: number) => (await session.admit({ name: "refund", arguments: { amount } })).decision;
  expect([await admit(2), await admit(3), await admit(4)]).toEqual(["allow", "deny", "ask"]);
  expect(JSON.stringify(await session.handle(saved("store-1/response.json")))).toContain("already handled");
  expect(await session.complete(saved("store-1/admission.json"), { result: "Read." })).not.toHaveProperty("isError");
  await store.close();
});
