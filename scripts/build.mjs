// Compiles src/ into a clean dist/. The inspector is compiled separately, for the browser.
import { execFileSync } from "node:child_process";
import { chmodSync, copyFileSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { sep } from "node:path";
import { buildSync } from "esbuild";

const tsc = createRequire(import.meta.url).resolve("typescript/bin/tsc");

rmSync("dist", { recursive: true, force: true });
for (const project of [".", "src/hosts/inspector"])
  execFileSync(process.execPath, [tsc, "-p", project], { stdio: "inherit" });
for (const file of ["index.html", "inspector.css"])
  copyFileSync(`src/hosts/inspector/${file}`, `dist/hosts/inspector/${file}`);
chmodSync("dist/cli/main.js", 0o755);

// A coding agent starts the hook for every event, and loading ten small files takes a fifth of that time. The bundle
// replaces its entry file, so `__dirname` stays right for the files of that folder, and no other may use it.
const hook = "dist/cli/hook/event.js";
buildSync({
  entryPoints: [hook],
  outfile: hook,
  allowOverwrite: true,
  bundle: true,
  platform: "node",
  target: "node20",
});

// The shipped packs also go into one JSON file, which a bundler can include. Each file is kept as text, because
// explanations cite line numbers.
const shipped = readdirSync("rules", { recursive: true })
  .map((path) => path.replaceAll(sep, "/"))
  .filter((path) => path.endsWith(".json") && !/\.(test|schema)\.json$/.test(path))
  .sort()
  .map((path) => [path, readFileSync(`rules/${path}`, "utf8")]);
writeFileSync("dist/runtime/planner/load/shipped-files.json", JSON.stringify(Object.fromEntries(shipped)));
