// Compiles the programs in types/ under `--strict` against the built package. The AI SDK's programs are compiled with
// both of its major versions.
import { join } from "node:path";
import { run } from "../../support/processes";

test.each(["tsconfig.json", "tsconfig.ai7.json"])("ordinary uses of the adapters compile with %s", async (config) => {
  const args = [require.resolve("typescript/bin/tsc"), "-p", join(__dirname, "types", config)];
  expect(await run(process.execPath, args)).toMatchObject({ code: 0, stdout: "" });
});
