import { readFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../support/files";
import { run } from "../support/processes";

test("the linter refuses a circle of imports, even of types alone", async () => {
  const file = "src/policy/terms.ts";
  const input = `import type { Rule } from "./model";\n${readFileSync(join(ROOT, file), "utf8")}export type R = Rule;\n`;
  const { stdout } = await run(
    process.execPath,
    ["node_modules/eslint/bin/eslint.js", "--stdin", "--stdin-filename", file],
    { input },
  );
  expect(stdout).toMatch(/circle: src\/policy\/model\.ts → .*src\/policy\/terms\.ts/);
});
