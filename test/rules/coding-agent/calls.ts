// Judges calls as the hook would in one imagined workspace. Paths are resolved as text, and no command is run.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { planWith } from "../../support/plans";

export const WORKSPACE = {
  project: "/home/dev/project",
  cwd: "/home/dev/project",
  home: "/home/dev",
  policyPaths: ["/home/dev/project/policy/rules.json", "/home/dev/policy"],
  statePaths: ["/home/dev/.local/state/specplan", "/tmp/specplan-1000"],
};

export interface Setup {
  layers?: string[];
  toggles?: object;
  workspace?: object;
}

/** The decision, and then the rules behind it without the pack's prefix: `["ask", "force-push"]`. */
export async function judge(name: string, args: object, { layers = [], toggles, workspace }: Setup = {}) {
  const step = {
    workspace: { ...WORKSPACE, ...workspace },
    mcp: { files: [{ name: "use" }] },
    dynamicTools: [{ name: "NewTool" }],
  };
  const plan = await planWith(["coding-agent", ...layers], step, toggles);
  const verdict: any = await plan.authorize({ name, arguments: args });
  const rules = (verdict.reasons ?? (verdict.reason ? [verdict.reason] : [])).map(({ rule }: any) =>
    rule.replace("coding-agent/", ""),
  );
  return [verdict.decision, ...(rules.length === 0 && verdict.code ? [verdict.message] : rules)];
}

export const shell = (command: string, setup?: Setup) => judge("Bash", { command }, setup);

/** The lines of a corpus, without its comments. */
export const linesOf = (name: string) =>
  readFileSync(join(__dirname, name), "utf8")
    .split("\n")
    .filter((line) => line !== "" && !line.startsWith("#"))
    .map((line) => line.replaceAll("⏎", "\n"));
