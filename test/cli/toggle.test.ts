import { lstatSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { parse } from "jsonc-parser";
import { createPlanner } from "../../src";
import { cliInProcess } from "../support/cli";
import { file, folder } from "../support/files";
import { server } from "../support/plans";
import { cli } from "../support/processes";

const toggle = (path: string, ...args: string[]) => cliInProcess(["toggle", ...args, "--toggles", path]);
const textOf = (path: string) => readFileSync(path, "utf8");

test("toggle sets, shows and unsets, keeps comments, and prints the revision that a planner has", async () => {
  const path = file('// Ask first.\n{\n  "deny": [\n    "a/*", // An incident.\n    "b/*" // Another.\n  ]\n}\n');
  await toggle(path, "set", "features.view_image", "false");
  await toggle(path, "undeny", "b/*");
  const { stdout } = await toggle(path, "deny", "c/*");
  const { revision, togglesRevision } = (await createPlanner({ toggles: path })).status();
  expect(stdout).toMatch(new RegExp(`togglesRevision ${togglesRevision}\nrevision +${revision}`));
  expect(textOf(path)).toMatch(/^\/\/ Ask first\.[^]*"a\/\*", \/\/ An incident\./);
  expect((await toggle(path, "show")).stdout).toContain('features.view_image = false\ndeny "a/*"\ndeny "c/*"');
  await toggle(path, "unset", "features.view_image");
  expect(parse(textOf(path))).toEqual({ features: {}, deny: ["a/*", "c/*"] });
});

test.each([
  ["set values.toolMode dirct", '"direct"'],
  ["set rules.guardian/reviewer-tools-only false", "locked"],
  ["set features.view_image maybe", "maybe"],
  ["unset values.toolMode", "has no"],
])("%s writes nothing", async (command, cause) => {
  const path = file("{}");
  const { code, stderr } = await toggle(path, ...command.split(" "));
  expect([code > 0, stderr, textOf(path)]).toEqual([true, expect.stringContaining(cause), "{}"]);
});

test("concurrent edits from several processes are all saved, also through a symlink", async () => {
  const [real, link] = [file("{}"), join(folder(), "link.json")];
  symlinkSync(real, link);
  const globs = ["a", "b", "c", "d", "e", "f"];
  await Promise.all(globs.map((glob, index) => cli(["toggle", "deny", glob, "--toggles", index % 2 ? real : link])));
  expect([JSON.parse(textOf(real)).deny.sort(), lstatSync(link).isSymbolicLink()]).toEqual([globs, true]);
});

test("with catalogs, toggle previews the change, and warns of a glob that matches nothing", async () => {
  const path = file("{}");
  const { stdout, stderr } = await toggle(
    path,
    "deny",
    "gh/put",
    "gh/gett",
    "--mcp",
    `gh=${file(server("get", "put"))}`,
    "--dry-run",
  );
  expect(stdout).toMatch(/narrowed +loses listed.*\n +tools +gh\/put/);
  expect(stderr).toMatch(/"gh\/gett" matches no tool.*Did you mean "gh\/get"/);
  expect(textOf(path)).toBe("{}");
});

test("the kill switch can be set while a rule file is broken", async () => {
  const path = file("{}");
  expect((await toggle(path, "deny", "x/*", "--rules", file("{"))).code).toBe(0);
  expect(JSON.parse(textOf(path))).toEqual({ deny: ["x/*"] });
});
