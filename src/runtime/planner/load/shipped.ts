// Finds the shipped packs: in the package's rules/ folder, or embedded in the code if a bundler has packed specplan.
import { existsSync, readdirSync, realpathSync, statSync } from "node:fs";
import { dirname, join, relative, resolve, sep } from "node:path";
import { JsonDocument } from "../../../util/document";
import { IS_BUNDLED } from "../../../util/io/bundling";
import { readText } from "../../../util/io/files";
import { LIMITS } from "../../../util/limits";

export const MANIFEST = "pack.json";

/** A pack or rule file that exists. */
export interface FoundLayer {
  /** The real path, which is the same for every path or symlink that leads to the layer. */
  readonly identity: string;
  readonly isPack: boolean;
  readonly shipped: boolean;
}

interface ShippedFiles {
  readonly folder: string;
  packs(): string[];
  text(path: string): string;
  find(path: string): FoundLayer | undefined;
}

function onDisk(path: string): Omit<FoundLayer, "shipped"> | undefined {
  return existsSync(path) ? { identity: realpathSync(path), isPack: statSync(path).isDirectory() } : undefined;
}

function filesOnDisk(): ShippedFiles {
  const folder = resolve(__dirname, "../../../../rules");
  return {
    folder,
    packs: () => readdirSync(folder).filter((name) => existsSync(join(folder, name, MANIFEST))),
    text: (path) => readText(path, LIMITS.policyFileBytes),
    find(path) {
      const found = onDisk(path);
      return found && { ...found, shipped: found.identity.startsWith(realpathSync(folder) + sep) };
    },
  };
}

function filesInBundle(): ShippedFiles {
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- The build writes it, and only a bundle loads it.
  const files = require("./shipped-files.json") as Record<string, string>;
  const folder = resolve("/(specplan)/rules");
  const texts = new Map(Object.entries(files).map(([name, text]) => [join(folder, name), text]));
  return {
    folder,
    packs: () => Object.keys(files).flatMap((name) => (name.endsWith(`/${MANIFEST}`) ? dirname(name) : [])),
    text: (path) => texts.get(path)!,
    find(path) {
      if (texts.has(join(path, MANIFEST))) return { identity: path, isPack: true, shipped: true };
      const found = onDisk(path);
      return found && { ...found, shipped: false };
    },
  };
}

const SHIPPED = IS_BUNDLED ? filesInBundle() : filesOnDisk();

export const RULES_FOLDER: string = SHIPPED.folder;

export const shippedPacks = (): string[] => SHIPPED.packs();

/** The pack or rule file at an absolute path. */
export const findLayer = (path: string): FoundLayer | undefined => SHIPPED.find(path);

export function readShipped(path: string): JsonDocument {
  return new JsonDocument(relative(dirname(RULES_FOLDER), path), SHIPPED.text(path));
}

export function defaultPack(): string {
  return (readShipped(join(RULES_FOLDER, "default.json")).value as { pack: string }).pack;
}
