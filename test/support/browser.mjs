// Jest's global setup. It finds Chromium for the inspector's tests, or says that they are skipped.
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

export default function findBrowser() {
  const onPath = process.env.PATH.split(delimiter).flatMap((folder) =>
    ["chromium", "chromium-browser", "google-chrome"].map((name) => join(folder, name)),
  );
  process.env.CHROMIUM ??= onPath.find(existsSync) ?? "";
  if (!process.env.CHROMIUM)
    console.log("\nSkipped: the inspector's browser tests. Install Chromium, or set CHROMIUM to its path.");
}
