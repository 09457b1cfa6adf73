import { basename } from "node:path";
import { check } from "../../src/tooling/author/check";
import { folder } from "./files";

/**
 * Checks a pack whose files are given as text, with ‸ before each position that should be reported.
 * Returns the reported positions (`places`) and the marked positions (`marks`), both as `file:line:column`.
 */
export async function checkMarked(files: Record<string, string>, options?: object) {
  const marks = Object.entries(files).flatMap(([name, text]) =>
    text
      .split("\n")
      .flatMap((line, index) =>
        [...line.matchAll(/‸/g)].map((mark, before) => `${name}:${index + 1}:${mark.index - before + 1}`),
      ),
  );
  const plain = Object.entries(files).map(([name, text]) => [name, text.replaceAll("‸", "")]);
  const path = folder({
    "pack.json": { extends: "portable", files: Object.keys(files).filter((name) => name === "rules.json") },
    ...Object.fromEntries(plain),
  });
  const { diagnostics } = await check([path], options);
  return {
    path,
    marks,
    diagnostics,
    places: diagnostics.map(({ file, line, column }) => `${basename(file)}:${line}:${column}`),
  };
}

export const ruleFile = (
  conditions: string,
  event = '{ "type": "warn" }',
  phase = '"admission"',
  more = "",
) => `{ ${more}
  "phase": ${phase},
  "rules": [{
    "name": "acme/rule",
    "conditions": ${conditions},
    "event": ${event}
  }]
}`;

export const leaf = (fact: string, operator: string, value: string) =>
  `{ "fact": ${fact}, "operator": ${operator}, "value": ${value} }`;
