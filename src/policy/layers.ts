import { existsSync, readdirSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from "node:path";
import unset from "lodash/unset";
import type { Problem } from "../common/diagnostics";
import type { Document } from "../common/document";
import { UnreadableError } from "../common/errors";
import { readDocument, unreadable } from "../common/files";
import { isObject, toArray, type JsonPath } from "../common/json";
import { didYouMean, suggest } from "../common/suggest";
import { quote } from "../common/text";
import { validator } from "../common/validate";
import { packSchema, ruleFileSchema } from "./file-schemas";
import type { Layer } from "./model";
import type { Report } from "./report";
import { diagnoseAll, formatProblem, type Sources } from "./sources";

export const RULES_FOLDER = resolve(__dirname, "../../rules");
const MANIFEST = "pack.json";

const validatePack = validator(packSchema());
const validateRuleFile = validator(ruleFileSchema());

export function shippedPacks(): string[] {
  return readdirSync(RULES_FOLDER).filter((name) => existsSync(join(RULES_FOLDER, name, MANIFEST)));
}

export function defaultPack(): string {
  return (readDocument(join(RULES_FOLDER, "default.json")).value as { pack: string }).pack;
}

interface Manifest {
  name?: string;
  description?: string;
  extends?: string | string[];
  files?: string[];
  unlock?: string[];
}

/** The place in a pack.json that names a layer or a file. */
type Mention = { document: Document; path: JsonPath } | undefined;

/** Reads a stack, following `extends`. */
export class LayerReader {
  readonly layers: Layer[] = [];
  /** False if a file could not be read, so that what it declares is unknown. */
  complete = true;
  readonly #done = new Set<string>();
  readonly #open: { identity: string; name: string }[] = [];
  readonly #shipped = shippedPacks();

  /** @param cwd What relative paths start from. */
  constructor(
    private readonly sources: Sources,
    private readonly report: Report,
    private readonly cwd: string,
  ) {}

  /** @param spec A shipped pack's name, a pack's folder, or a rule file. */
  add(spec: string, from = ".", mention?: Mention): void {
    const given = this.#shipped.includes(spec) ? join(RULES_FOLDER, spec) : isAbsolute(spec) ? spec : join(from, spec);
    const shown = basename(given) === MANIFEST ? dirname(given) : given;
    const path = resolve(this.cwd, shown);
    if (!existsSync(path)) return this.#missing(spec, path, mention);

    const identity = realpathSync(path);
    const cycle = this.#open.findIndex((open) => open.identity === identity);
    if (cycle >= 0) {
      const names = [...this.#open.slice(cycle), this.#open[cycle]!].map((open) => open.name);
      return this.#fail(spec, mention, {
        code: "extends_cycle",
        message: `A cycle of packs, each of which extends the next: ${names.join(" → ")}.`,
      });
    }
    if (this.#done.has(identity)) return;
    this.#done.add(identity);

    const shipped = identity.startsWith(realpathSync(RULES_FOLDER) + sep);
    const isPack = statSync(path).isDirectory();
    const first = this.#read(
      isPack ? join(shown, MANIFEST) : shown,
      shipped,
      isPack ? validatePack : validateRuleFile,
      mention,
    );
    if (!first) return;
    const { name = basename(path, ".json"), description = "", ...manifest } = first.value as Manifest;

    this.#open.push({ identity, name });
    toArray(manifest.extends).forEach((parent, index) => {
      this.add(parent, shown, {
        document: first,
        path: Array.isArray(manifest.extends) ? ["extends", index] : ["extends"],
      });
    });
    this.#open.pop();
    const files = (manifest.files ?? []).flatMap((file, index) => {
      const named = { document: first, path: ["files", index] };
      return this.#read(isAbsolute(file) ? file : join(shown, file), shipped, validateRuleFile, named) ?? [];
    });
    const { unlock = [] } = manifest;
    this.layers.push({
      name,
      description,
      path,
      index: this.layers.length,
      shipped,
      unlock,
      documents: [first, ...files],
      isPack,
    });
  }

  #missing(spec: string, path: string, mention: Mention): void {
    this.sources.watch(path);
    const message = `There is no pack or rule file ${quote(spec)}. The shipped packs are ${this.#shipped.join(", ")}.`;
    this.#fail(spec, mention, { code: "unknown_pack", message, suggestion: suggest(spec, this.#shipped) });
  }

  #fail(spec: string, mention: Mention, problem: Omit<Problem, "path">): void {
    this.complete = false;
    const alone = unreadable(spec, problem.message + didYouMean(problem.suggestion)).diagnostic;
    this.report.diagnostics.push(mention?.document.diagnose({ ...problem, path: mention.path }) ?? alone);
  }

  /** Values that fail the schema are reported and then removed, so that the rest of the file can still be checked. */
  #read(
    file: string,
    shipped: boolean,
    validate: (value: unknown) => Problem[],
    mention: Mention,
  ): Document | undefined {
    const path = resolve(this.cwd, file);
    let document: Document;
    try {
      document = this.sources.read(path, shipped ? relative(dirname(RULES_FOLDER), path) : file, !shipped);
    } catch (error) {
      if (!(error instanceof UnreadableError)) throw error;
      const { message } = error.diagnostic;
      if (mention && !existsSync(path))
        this.#fail(file, mention, { code: "invalid_value", message: `${file}: ${message}` });
      else this.report.diagnostics.push(error.diagnostic);
      this.complete = false;
      return undefined;
    }
    const newer = formatProblem(document.value);
    const problems = newer ? [newer] : validate(document.value);
    this.report.diagnostics.push(...diagnoseAll(document, problems));
    if (newer || !isObject(document.value)) {
      this.complete = false;
      return undefined;
    }
    for (const problem of problems) if (problem.code !== "missing_key") unset(document.value, problem.path);
    return document;
  }
}
