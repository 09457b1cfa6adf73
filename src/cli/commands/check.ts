import { check as checkStack } from "../../tooling/author/check";
import { formatDiagnostic } from "../../util/diagnostics";
import { plural } from "../../util/text";
import { readCatalogs } from "../catalog-files";
import { EXIT, exitCodeFor, note, print, printJson, type ExitCode } from "../output";
import { authorStack, type PolicyOptions } from "../stack";

export interface CheckCommandOptions extends PolicyOptions {
  readonly mcp?: string[];
  readonly strict?: boolean;
  readonly format: "text" | "json";
}

export async function check(layers: string[], options: CheckCommandOptions): Promise<ExitCode> {
  const catalogs = options.mcp && { mcp: readCatalogs(options.mcp) };
  const { policy, diagnostics, skipped } = await checkStack(authorStack(layers, options), {
    toggles: options.toggles,
    catalogs,
  });
  const errors = diagnostics.filter(({ severity }) => severity === "error").length;
  if (options.format === "json") {
    printJson({ diagnostics, skipped });
  } else {
    for (const diagnostic of diagnostics) note(formatDiagnostic(diagnostic));
    const found =
      diagnostics.length > 0
        ? `${plural(errors, "error")}, ${plural(diagnostics.length - errors, "warning")}`
        : "no problems";
    print(
      `Checked ${plural(policy.rules.size, "rule")} in ${policy.layers.map(({ name }) => name).join(", ")}: ${found}.`,
    );
  }
  if (skipped) note(`note: ${skipped}`);
  return errors > 0 || (options.strict && diagnostics.length > 0) ? exitCodeFor(diagnostics) : EXIT.ok;
}
