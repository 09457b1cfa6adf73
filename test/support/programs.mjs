// Jest's global setup. It puts the path of each program that the slow tier needs in an environment variable.
// If a program is missing, the tests that need it are skipped, except in CI, where the run fails.
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

const PROGRAMS = [
  { variable: "CHROMIUM", names: ["chromium", "chromium-browser", "google-chrome"], tests: "the browser tests" },
  { variable: "PROMTOOL", names: ["promtool"], tests: "the tests of the alerts" },
  { variable: "CURL", names: ["curl"], tests: "the test of the runbook" },
  { variable: "VALKEY", names: ["valkey-server", "redis-server"], tests: "the tests of the Valkey store" },
];

export default function findPrograms() {
  for (const { variable, names, tests } of PROGRAMS) {
    const onPath = process.env.PATH.split(delimiter).flatMap((folder) => names.map((name) => join(folder, name)));
    process.env[variable] ??= onPath.find(existsSync) ?? "";
    if (process.env[variable]) continue;

    const advice = `Install ${names[0]}, or set ${variable} to its path.`;
    if (process.env.CI) throw new Error(`CI must run ${tests}. ${advice}`);
    console.log(`\nSkipped: ${tests}. ${advice}`);
  }
}
