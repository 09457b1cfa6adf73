import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import writeFileAtomic from "write-file-atomic";
import type { PreparedCatalog } from "../../core/step/catalog";
import { compareCatalogs, readServerList, type CatalogChanges, type Progress } from "../../runtime/mcp";
import { startServers } from "../../runtime/mcp/servers";
import { didYouMean, suggest } from "../../util/suggest";
import { plural, printable, quote } from "../../util/text";
import { fileNameOf, readCatalogs } from "../catalog-files";
import { EXIT, usageError, note, print, printJson, type ExitCode } from "../output";

export interface CatalogOptions {
  readonly config?: string;
  readonly server?: string[];
  readonly out?: string;
  readonly timeout: number;
  readonly sampling?: boolean;
}

/** What the gateway may declare. Some servers list more tools to a client that declares these. */
const GATEWAY_CAPABILITIES = { elicitation: { form: {}, url: {} }, roots: { listChanged: true } };

function showProgress({ server, status, tools, error }: Progress): void {
  const states = {
    starting: "starting",
    listing: `${plural(tools, "tool")} so far`,
    ready: plural(tools, "tool"),
    failed: `failed: ${error}`,
  };
  note(printable(`${server}: ${states[status]}`));
}

function describeChanges({ prompts, resourceTemplates, ...tools }: CatalogChanges): string {
  const describe = (changes: object | undefined, label: string): string[] =>
    Object.entries<string[]>({ ...changes }).flatMap(([kind, names]) =>
      names.length > 0 ? [`${kind} ${label}${names.join(", ")}`] : [],
    );
  const all = [describe(tools, ""), describe(prompts, "prompts "), describe(resourceTemplates, "resource templates ")];
  return all.flat().join("; ") || "no change";
}

/**
 * Saves a catalog and describes the result. A failed server never overwrites its file, which may be the only record of
 * what was vetted.
 */
async function save(server: string, catalog: PreparedCatalog, folder: string): Promise<string> {
  const file = join(folder, fileNameOf(server));
  if (existsSync(file) && catalog.status === "failed") return `${file}: kept as it was`;
  const changes = existsSync(file) ? compareCatalogs(readCatalogs([`saved=${file}`]).saved!, catalog) : undefined;
  await writeFileAtomic(file, `${JSON.stringify(catalog, null, 2)}\n`);
  return `${file}: ${changes ? describeChanges(changes) : "written"}`;
}

export async function catalog(
  argument: string | undefined,
  { config, server: wanted, out, timeout, sampling }: CatalogOptions,
): Promise<ExitCode> {
  const file = argument ?? config;
  if (file === undefined)
    throw usageError("Give the server list: a Codex config.toml, or a JSON file with mcpServers.");
  const list = readServerList(file);
  const unknown = wanted?.find((name) => !Object.hasOwn(list, name));
  if (unknown !== undefined)
    throw usageError(`${file} has no server ${quote(unknown)}.${didYouMean(suggest(unknown, Object.keys(list)))}`);
  if (out !== undefined) mkdirSync(out, { recursive: true });

  const chosen = Object.fromEntries(Object.entries(list).filter(([name]) => wanted?.includes(name) ?? true));
  const { servers, started } = startServers(chosen, {
    timeoutMs: timeout * 1000,
    extraListsMs: Infinity,
    capabilities: () => ({ ...GATEWAY_CAPABILITIES, ...(sampling && { sampling: {} }) }),
    onProgress: showProgress,
    onListFailure: (server, method, reason) => note(printable(`${server}: ${method} failed: ${reason}`)),
  });
  await started;
  const { catalogs } = servers;
  await servers.close();
  if (out === undefined) printJson({ mcp: catalogs });
  else for (const [name, each] of Object.entries(catalogs)) print(printable(await save(name, each, out)));
  return Object.values(catalogs).some(({ status }) => status === "failed") ? EXIT.finding : EXIT.ok;
}
