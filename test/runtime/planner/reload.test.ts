import { renameSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { createPlanner, type Planner } from "../../../src";
import { folder, until, write } from "../../support/files";
import { deny, is, listed, server } from "../../support/plans";

const step = { mcp: { s: server("a", "b", "c") } };
const denying = (name: string, rule = "r") => ({ rules: [deny(rule, is("tool.name", name))] });
const PACK = { extends: "portable", files: ["rules.json"] };
const planners: Planner[] = [];
afterEach(() => Promise.all(planners.splice(0).map((planner) => planner.close())));

async function setUp({
  watch = false,
  toggles = {},
  root = folder({ "pack.json": PACK, "rules.json": denying("a"), "toggles.json": toggles }),
} = {}) {
  const planner = await createPlanner({ rules: [root], toggles: join(root, "toggles.json"), watch });
  planners.push(planner);
  const errors: any[] = [];
  planner.on("reloadError", (error) => errors.push(error));
  const tools = async () =>
    listed(await planner.plan(step))
      .join()
      .replaceAll("s/", "");
  return { root, planner, errors, tools, put: (name: string, content: unknown) => write(join(root, name), content) };
}

test("a reload changes later plans, and never one that was handed out or begun", async () => {
  const { planner, put, tools } = await setUp();
  const handedOut = await planner.plan(step);
  const before = JSON.stringify(handedOut);
  const begun = planner.plan(step);
  put("toggles.json", { deny: ["b"] });
  expect((await planner.reload()).revision).not.toBe(handedOut.revision);
  expect([JSON.stringify(handedOut), JSON.stringify(await begun), await tools()]).toEqual([before, before, "c"]);
});

test("the revision depends on content, not on file paths or comments", async () => {
  const [one, two] = [await setUp(), await setUp({ toggles: "\ufeff{ // nothing\r\n}" })];
  expect(one.planner.revision).toBe(two.planner.revision);
});

test("the kill switch works while a rule file is broken", async () => {
  const { planner, put, tools, errors } = await setUp();
  put("rules.json", '{ "rules": [');
  put("toggles.json", { deny: ["b"] });
  expect((await planner.reload()).lastError).toMatchObject({ failed: ["rules"], diagnostics: [{ code: "syntax" }] });
  expect([await tools(), errors.length]).toEqual(["c", 1]);
  put("rules.json", denying("c"));
  expect([(await planner.reload()).lastError, await tools()]).toEqual([null, "a"]);
});

test.each([[undefined], [""], ['{ "deny": ['], [{ denny: [] }], [[]]])(
  "toggles that become %j leave the last good ones in force",
  async (content) => {
    const { planner, put, root, tools } = await setUp({ toggles: { deny: ["b"] } });
    const { revision } = planner;
    if (content === undefined) rmSync(join(root, "toggles.json"));
    else put("toggles.json", content);
    expect(await planner.reload()).toMatchObject({ revision, lastError: { failed: ["toggles"] } });
    expect(await tools()).toBe("c");
  },
);

test("a new deny applies although another entry has gone stale, and lifts no old one", async () => {
  const { planner, put, tools } = await setUp({ toggles: { rules: { r: false }, deny: ["b"] } });
  put("rules.json", denying("nothing", "renamed"));
  put("toggles.json", { rules: { r: false }, deny: ["c"] });
  expect((await planner.reload()).lastError?.message).toContain('Unknown rule "r"');
  expect(await tools()).toBe("a");
});

test("a toggle stops applying once its rule is locked", async () => {
  const { planner, put, tools } = await setUp({ toggles: { rules: { r: false } } });
  put("rules.json", { rules: [{ ...denying("a").rules[0], locked: true }] });
  await planner.reload();
  expect(await tools()).toBe("b,c");
});

test("with no listener, a failed reload is a process warning", async () => {
  const root = folder({ "t.json": {} });
  const planner = await createPlanner({ toggles: join(root, "t.json") });
  const warn = jest.spyOn(process, "emitWarning").mockImplementation(() => undefined);
  write(join(root, "t.json"), "");
  await planner.reload();
  expect(warn).toHaveBeenCalledWith(expect.stringContaining("The last good toggles stay in force."), "SpecplanWarning");
  warn.mockRestore();
});

test("watching sees atomic saves, and a file that is listed before it exists", async () => {
  const { put, root, tools, errors, planner } = await setUp({ watch: true });
  for (const name of ["b", "c"]) {
    renameSync(put("rules.json~", denying(name)), join(root, "rules.json"));
    await until(async () => !(await tools()).includes(name));
  }
  put("pack.json", { ...PACK, files: ["rules.json", "more.json"] });
  await until(() => errors.length > 0);
  put("more.json", denying("a", "more"));
  await until(async () => (await tools()) === "b");
  expect(planner.status().lastError).toBeNull();
});

test("watching sees a ConfigMap's symlink swaps", async () => {
  const root = folder();
  const publish = (version: number, name: string) => {
    for (const [file, content] of Object.entries({
      "pack.json": PACK,
      "rules.json": denying(name),
      "toggles.json": {},
    }))
      write(join(root, `..${version}`, file), content);
    symlinkSync(`..${version}`, join(root, "..data_tmp"));
    renameSync(join(root, "..data_tmp"), join(root, "..data"));
    rmSync(join(root, `..${version - 1}`), { recursive: true, force: true });
  };
  publish(1, "a");
  for (const file of ["pack.json", "rules.json", "toggles.json"]) symlinkSync(`..data/${file}`, join(root, file));
  const { tools, errors } = await setUp({ watch: true, root });
  for (const [index, name] of ["b", "c", "a"].entries()) {
    publish(index + 2, name);
    await until(async () => !(await tools()).includes(name));
  }
  expect([await tools(), errors]).toEqual(["b,c", []]);
});
