// Reads a stack of layers from disk and compiles it.
import { compilePolicy } from "../../../core/policy/compile";
import type { Policy } from "../../../core/policy/model";
import { DiagnosticReport } from "../../../core/policy/report";
import type { Diagnostic } from "../../../util/diagnostics";
import { InvalidPolicyError } from "../../../util/errors";
import { LayerReader, type LayerSpec } from "./layers";
import { defaultPack } from "./shipped";
import { PolicyFiles } from "./sources";

/** If a file could not be read, these errors are dropped: most would be about names that the file declares. */
const UNKNOWN_NAME_CODES = /^unknown_(fact|value|phase|condition|rule|tool)$/;

export interface LoadOptions {
  readonly sources?: PolicyFiles;
  /** The folder that relative paths start from. */
  readonly cwd?: string;
}

/** Reads and checks a stack. The policy may be used for planning only if there are no diagnostics. */
export function inspectPolicy(
  stack: readonly LayerSpec[],
  options: LoadOptions = {},
): { policy: Policy; diagnostics: Diagnostic[] } {
  const { sources = new PolicyFiles(), cwd = process.cwd() } = options;
  const report = new DiagnosticReport();
  const reader = new LayerReader(sources, report, cwd);
  for (const spec of stack) reader.add(spec);
  if (!reader.layers.some((layer) => layer.shipped) && !stack.includes(defaultPack())) {
    return inspectPolicy([defaultPack(), ...stack], { sources, cwd });
  }

  const policy = compilePolicy(reader.layers, report);
  return {
    policy,
    diagnostics: report.diagnostics.filter(({ code }) => reader.complete || !UNKNOWN_NAME_CODES.test(code)),
  };
}

/** @throws InvalidPolicyError with every problem found. */
export function loadPolicy(stack: readonly LayerSpec[], options?: LoadOptions): Policy {
  const { policy, diagnostics } = inspectPolicy(stack, options);
  if (diagnostics.length > 0) throw new InvalidPolicyError(diagnostics);
  return policy;
}
