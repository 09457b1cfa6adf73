// Compiles src/ into a clean dist/. The inspector is compiled separately, for the browser.
import { execFileSync } from "node:child_process";
import { chmodSync, copyFileSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { sep } from "node:path";

const tsc = createRequire(import.meta.url).resolve("typescript/bin/tsc");

rmSync("dist", { recursive: true, force: true });
for (const project of [".", "src/hosts/inspector"])
  execFileSync(process.execPath, [tsc, "-p", project], { stdio: "inherit" });
for (const file of ["index.html", "inspector.css"])
  copyFileSync(`src/hosts/inspector/${file}`, `dist/hosts/inspector/${file}`);
chmodSync("dist/cli/main.js", 0o755);

// The shipped packs also go into one JSON file, which a bundler can include. Each file is kept as text, because
// explanations cite line numbers.
const shipped = readdirSync("rules", { recursive: true })
  .map((path) => path.replaceAll(sep, "/"))
  .filter((path) => path.endsWith(".json") && !/\.(test|schema)\.json$/.test(path))
  .sort()
  .map((path) => [path, readFileSync(`rules/${path}`, "utf8")]);
writeFileSync("dist/runtime/planner/load/shipped-files.json", JSON.stringify(Object.fromEntries(shipped)));
