import { readFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../support/files";

const alertsIn = (path: string) =>
  [...new Set(readFileSync(join(ROOT, path), "utf8").match(/Specplan[A-Z]\w+/g))].sort();

test.each(["examples/alerts.test.yaml", "docs/operators/runbook.md"])("%s names exactly the example alerts", (path) => {
  expect(alertsIn(path)).toEqual(alertsIn("examples/alerts.yaml"));
});
