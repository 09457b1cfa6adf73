// Jest's global setup. It finds the programs that some tests need, or says that those are skipped.
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

const NEEDS = {
  CHROMIUM: ["the inspector's browser tests", "chromium", "chromium-browser", "google-chrome"],
  PROMTOOL: ["the tests of the alerts", "promtool"],
  CURL: ["the test of the runbook", "curl"],
};

export default function findPrograms() {
  for (const [variable, [tests, ...names]] of Object.entries(NEEDS)) {
    const onPath = process.env.PATH.split(delimiter).flatMap((folder) => names.map((name) => join(folder, name)));
    process.env[variable] ??= onPath.find(existsSync) ?? "";
    if (!process.env[variable])
      console.log(`\nSkipped: ${tests}. Install ${names[0]}, or set ${variable} to its path.`);
  }
}
