// Reads the saved tool catalogs that `--mcp` names.
import { existsSync, readdirSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { unescape } from "node:querystring";
import attempt from "lodash/attempt";
import isError from "lodash/isError";
import { prepareCatalog, type PreparedCatalog } from "../core/step/catalog";
import type { Catalog } from "../core/step/types";
import type { NamedCatalog } from "../hosts/service/catalogs";
import type { WatchedSource } from "../runtime/planner/load/watched";
import type { JsonDocument } from "../util/document";
import { InvalidStepError } from "../util/errors";
import { digest } from "../util/hash";
import { readDocument } from "../util/io/files";
import { isArray, isObject } from "../util/json";
import { quote } from "../util/text";
import { EXIT, DiagnosticsError, usageError, note } from "./output";

export const fileNameOf = (server: string): string => `${encodeURIComponent(server)}.json`;
const serverOf = (file: string): string => unescape(basename(file, ".json"));

/** The servers and files that an `--mcp` argument names: `NAME=FILE`, a file named after its server, or a folder of such files. */
function pathsOf(spec: string): [server: string, file: string][] {
  const named = existsSync(spec) ? null : /^([^=]*)=(.*)$/s.exec(spec);
  if (named && !(named[1] && named[2])) throw usageError(`--mcp takes NAME=FILE, not ${quote(spec)}.`);
  if (named) return [[named[1]!, named[2]!]];
  if (!statSync(spec, { throwIfNoEntry: false })?.isDirectory()) return [[serverOf(spec), spec]];
  const files = readdirSync(spec).filter((name) => name.endsWith(".json") && !name.startsWith("."));
  if (files.length === 0) throw usageError(`The folder ${quote(spec)} has no .json file.`);
  return files.map((name) => [serverOf(name), join(spec, name)]);
}

const namedTwice = (server: string): Error => usageError(`--mcp names the server ${quote(server)} twice.`);

function catalogPaths(specs: readonly string[]): [server: string, file: string][] {
  const pairs = specs.flatMap(pathsOf);
  const repeated = pairs.find(([server], index) => pairs.findIndex(([other]) => other === server) !== index);
  if (repeated) throw namedTwice(repeated[0]);
  return pairs;
}

function catalogOf(document: JsonDocument): PreparedCatalog {
  const { value, file } = document;
  const result = isObject(value) && isObject(value.result) ? value.result : value;
  try {
    const catalog = prepareCatalog(value as Catalog);
    if (isObject(result) && !isArray(result.tools) && catalog.status === "ready") {
      throw new InvalidStepError([
        { code: "missing_key", path: [], message: 'This is not a tools/list result: it has no "tools".' },
      ]);
    }
    if (isObject(result) && result.nextCursor)
      note(`warning: ${file} has a nextCursor, so it is only one page of its server's tools.`);
    return catalog;
  } catch (error) {
    throw error instanceof InvalidStepError
      ? new DiagnosticsError(
          error.problems.map((problem) => document.diagnose(problem)),
          EXIT.usage,
        )
      : error;
  }
}

export function readCatalogs(specs: readonly string[]): Record<string, PreparedCatalog> {
  return Object.fromEntries(catalogPaths(specs).map(([server, file]) => [server, catalogOf(readDocument(file))]));
}

function namedCatalog(file: string, last: NamedCatalog | undefined): NamedCatalog {
  const document = readDocument(file);
  const hash = digest(document.text, 64);
  return hash === last?.hash ? last : { catalog: catalogOf(document), hash };
}

/**
 * The catalog files as `serve` watches them. If a file is invalid or a folder is missing on a reload, the servers that
 * came from it keep their last good catalogs, and the other servers are still updated.
 */
export function catalogFiles(specs: readonly string[]): WatchedSource<ReadonlyMap<string, NamedCatalog>> {
  const serversOf = new Map<string, string[]>();
  return {
    paths: () =>
      specs.flatMap((spec) => {
        const pairs = attempt(pathsOf, spec);
        return isError(pairs) ? spec : pairs.map(([, file]) => file);
      }),
    read(salvage) {
      const found = new Map<string, NamedCatalog>();
      const readOrKeepLast = (servers: readonly string[], read: () => void): void => {
        const error = attempt(read);
        if (!isError(error)) return;
        if (!salvage) throw error;
        salvage.report(error);
        for (const [server, last] of salvage.last) if (servers.includes(server)) found.set(server, last);
      };
      for (const spec of specs) {
        readOrKeepLast(serversOf.get(spec) ?? [], () => {
          const pairs = pathsOf(spec);
          // `pathsOf` takes a missing folder for a file name. Reading the path throws the right error.
          if (pairs[0]![1] === spec && !existsSync(spec)) readDocument(spec);
          serversOf.set(
            spec,
            pairs.map(([server]) => server),
          );
          for (const [server, file] of pairs) {
            readOrKeepLast([server], () => {
              if (found.has(server)) throw namedTwice(server);
              found.set(server, namedCatalog(file, salvage?.last.get(server)));
            });
          }
        });
      }
      return found;
    },
  };
}
