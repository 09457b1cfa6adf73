// Compiles src/ into a clean dist/. The inspector is compiled apart, for the browser.
import { execFileSync } from "node:child_process";
import { chmodSync, copyFileSync, rmSync } from "node:fs";
import { createRequire } from "node:module";

const tsc = createRequire(import.meta.url).resolve("typescript/bin/tsc");

rmSync("dist", { recursive: true, force: true });
for (const project of [".", "src/server/inspector"])
  execFileSync(process.execPath, [tsc, "-p", project], { stdio: "inherit" });
for (const file of ["index.html", "inspector.css"])
  copyFileSync(`src/server/inspector/${file}`, `dist/server/inspector/${file}`);
chmodSync("dist/cli/main.js", 0o755);
