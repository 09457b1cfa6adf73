// Reads the pages of the manual. A page is named by its path from the root, such as `docs/concepts.md`.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "./files";

const inDocs = readdirSync(join(ROOT, "docs"), { recursive: true, encoding: "utf8" }).map((path) => `docs/${path}`);

export const PAGES = [...readdirSync(ROOT), ...inDocs].filter((path) => path.endsWith(".md"));

export const readPage = (page: string) => readFileSync(join(ROOT, page), "utf8");

/** The fenced code blocks of a page. A block that opens with "```json file=rules.json" has that `kind` and `file`. */
export const blocksOf = (page: string) =>
  [...readPage(page).matchAll(/^```(\w+)(?: file=(\S+))?\n([^]*?)^```$/gm)].map(([, kind, file, text]) => ({
    kind,
    file,
    text,
  }));
