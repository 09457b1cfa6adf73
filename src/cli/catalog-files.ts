import { existsSync, readdirSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { unescape } from "node:querystring";
import type { Document } from "../common/document";
import { InvalidStepError } from "../common/errors";
import { readDocument } from "../common/files";
import { isArray, isObject } from "../common/json";
import { quote } from "../common/text";
import { prepareCatalog, type PreparedCatalog } from "../step/catalog";
import type { Catalog } from "../step/types";
import { EXIT, Findings, misuse, note } from "./output";

export const fileNameOf = (server: string): string => `${encodeURIComponent(server)}.json`;
const serverOf = (file: string): string => unescape(basename(file, ".json"));

/** The servers and files that `--mcp` arguments name: each is `NAME=FILE`, a file named after its server, or a folder of those. */
export function catalogPaths(specs: readonly string[]): [server: string, file: string][] {
  const pairs = specs.flatMap((spec): [string, string][] => {
    const named = existsSync(spec) ? null : /^([^=]*)=(.*)$/s.exec(spec);
    if (named && !(named[1] && named[2])) throw misuse(`--mcp takes NAME=FILE, not ${quote(spec)}.`);
    if (named) return [[named[1]!, named[2]!]];
    if (!statSync(spec, { throwIfNoEntry: false })?.isDirectory()) return [[serverOf(spec), spec]];
    const files = readdirSync(spec).filter((name) => name.endsWith(".json") && !name.startsWith("."));
    if (files.length === 0) throw misuse(`The folder ${quote(spec)} has no .json file.`);
    return files.map((name) => [serverOf(name), join(spec, name)]);
  });
  const repeated = pairs.find(([server], index) => pairs.findIndex(([other]) => other === server) !== index);
  if (repeated) throw misuse(`--mcp names the server ${quote(repeated[0])} twice.`);
  return pairs;
}

function catalogOf(document: Document): PreparedCatalog {
  const { value, file } = document;
  const result = isObject(value) && isObject(value.result) ? value.result : value;
  try {
    const catalog = prepareCatalog(value as Catalog);
    if (isObject(result) && !isArray(result.tools) && catalog.status === "ready") {
      throw new InvalidStepError([
        { code: "missing_key", path: [], message: 'This is no tools/list result: it has no "tools".' },
      ]);
    }
    if (isObject(result) && result.nextCursor)
      note(`warning: ${file} has a nextCursor, so it is only one page of its server's tools.`);
    return catalog;
  } catch (error) {
    throw error instanceof InvalidStepError
      ? new Findings(
          error.problems.map((problem) => document.diagnose(problem)),
          EXIT.misuse,
        )
      : error;
  }
}

export function readCatalogs(specs: readonly string[]): Record<string, PreparedCatalog> {
  return Object.fromEntries(catalogPaths(specs).map(([server, file]) => [server, catalogOf(readDocument(file))]));
}
