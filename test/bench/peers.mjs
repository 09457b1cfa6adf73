import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";

export const CEDAR = "@cedar-policy/cedar-wasm/nodejs";

/** An engine to compare with. It is installed on first use. */
export function peer(id) {
  const cwd = fileURLToPath(new URL("peers/", import.meta.url));
  if (
    existsSync(`${cwd}node_modules`) ||
    spawnSync("npm", ["install", "--no-package-lock", "--silent"], { cwd }).status === 0
  )
    return createRequire(cwd)(id);
  console.log(`| ${id} | not measured: it could not be installed | | | |`);
}
