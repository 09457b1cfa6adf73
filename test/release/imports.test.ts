import { join } from "node:path";
import { folder, ROOT } from "../support/files";
import { run } from "../support/processes";

/** The import rules need no type information, so the slow rules that do need it are turned off. */
const LINT = `
  const { ESLint } = require("eslint");
  const overrideConfig = require("typescript-eslint").configs.disableTypeChecked;
  const eslint = new ESLint({ overrideConfig, ruleFilter: ({ ruleId }) => ruleId.startsWith("no-restricted-") });
  Promise.all(JSON.parse(process.argv[1]).map(([filePath, text]) => eslint.lintText(text, { filePath })))
    .then((results) => console.log(JSON.stringify(results.map(([{ messages }]) => messages[0]?.message ?? "allowed"))));`;

test("the linter enforces the layout", async () => {
  const cases = [
    ["src/core/plan/x.ts", 'import "../engine";', "allowed"],
    ["src/core/engine/x.ts", 'import "../plan/entries";', "may not import src/core/plan/"],
    ["src/core/plan/x.ts", 'import "../../providers";', "may not import src/providers/"],
    ["src/core/plan/x.ts", 'import "../engine/facts";', "Import the engine's index"],
    ["src/core/policy/x.ts", 'import "node:fs";', "no files, network or clock"],
    ["src/core/policy/x.ts", 'import "../../util/io/files";', "no files, network or clock"],
    ["src/core/policy/x.ts", "Date.now();", "no files, network or clock"],
    ["src/hosts/gateway/x.ts", 'import "../http/log"; import "../../runtime/mcp";', "allowed"],
    ["src/hosts/gateway/x.ts", 'import "../service/routes";', "may not import src/hosts/service/"],
    ["src/hosts/service/x.ts", 'import "../../tooling/prove";', "may not import src/tooling/prove/"],
    ["src/runtime/session/x.ts", 'import "../../hosts/http/log";', "may not import src/hosts/http/"],
  ];
  const { stdout } = await run(process.execPath, ["-e", LINT, JSON.stringify(cases)]);
  expect(JSON.parse(stdout)).toEqual(cases.map(([, , message]) => expect.stringContaining(message)));
});

test("the lint command refuses an import cycle, even of types alone", async () => {
  const cwd = folder({
    "src/a.ts": 'import type { B } from "./b"; export type A = B[];',
    "src/b.ts": 'import type { A } from "./a"; export type B = { a: A };',
  });
  const depcruise = join(ROOT, "node_modules/.bin/depcruise");
  const args = [depcruise, "src", "--config", join(ROOT, ".dependency-cruiser.cjs")];
  const { code, stdout } = await run(process.execPath, args, { cwd });
  expect([code, stdout]).toEqual([1, expect.stringContaining("no-circular")]);
});
