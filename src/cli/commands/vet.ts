import { existsSync, mkdirSync } from "node:fs";
import { dirname } from "node:path";
import writeFileAtomic from "write-file-atomic";
import { PolicyFiles } from "../../runtime/planner/load/sources";
import { layerText, readLayer, vettedServerOf, type VettedServers } from "../../tooling/author/vet/layer";
import { coverageNotes, vetReport } from "../../tooling/author/vet/report";
import { LimitExceededError } from "../../util/errors";
import { LIMITS } from "../../util/limits";
import { byteLength, printable, quote } from "../../util/text";
import { readCatalogs } from "../catalog-files";
import { EXIT, usageError, print, type ExitCode } from "../output";

export interface VetOptions {
  readonly mcp: string[];
  readonly out: string;
  readonly check?: boolean;
}

export async function vet({ mcp, out, check }: VetOptions): Promise<ExitCode> {
  const catalogs = Object.entries(readCatalogs(mcp));
  const notReady = catalogs.find(([, { status }]) => status !== "ready");
  if (notReady)
    throw usageError(
      `The catalog of ${quote(notReady[0])} has the status ${quote(notReady[1].status)}, so its tools are unknown.`,
    );
  const before: VettedServers = existsSync(out) ? readLayer(new PolicyFiles().read(out, out, false)) : new Map();

  const reports = catalogs.map(([server, catalog]) => vetReport(server, before.get(server), catalog));
  for (const { lines } of reports) print(lines.join("\n"));
  const hasChanged = reports.some((report) => report.hasChanged);
  const isUpgrade = catalogs.some(([server]) => before.get(server)?.coversAllFields === false);
  if (check || !(hasChanged || isUpgrade)) {
    coverageNotes(before).forEach((line) => print(line));
    if (hasChanged) print(printable(`Nothing was written. To accept this in ${out}, run again without --check.`));
    else if (!isUpgrade) print(printable(`${out} is up to date.`));
    return hasChanged ? EXIT.finding : EXIT.ok;
  }

  const after = new Map([
    ...before,
    ...catalogs.map(([server, catalog]) => [server, vettedServerOf(catalog)] as const),
  ]);
  const text = layerText(after);
  if (byteLength(text) > LIMITS.policyFileBytes)
    throw new LimitExceededError("The layer", LIMITS.policyFileBytes, "bytes");
  mkdirSync(dirname(out), { recursive: true });
  await writeFileAtomic(out, text);
  coverageNotes(after).forEach((line) => print(line));
  print(printable(`Wrote ${out}.`));
  return EXIT.ok;
}
