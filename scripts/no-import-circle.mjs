// An ESLint rule. Those of the import plugins pass over imports of types, which tie files together just as much.
import { existsSync, readFileSync } from "node:fs";
import { dirname, relative, resolve } from "node:path";
import ts from "typescript";

/** The project's own files that a text imports, each with the place of its name. */
function importsOf(file, text) {
  return ts.preProcessFile(text).importedFiles.flatMap(({ fileName, pos }) => {
    const base = resolve(dirname(file), fileName.replace(/\.js$/, ""));
    const target = fileName.startsWith(".") && [`${base}.ts`, `${base}/index.ts`].find((path) => existsSync(path));
    return target ? [{ target, pos }] : [];
  });
}

export const noImportCircle = {
  meta: { type: "problem", messages: { circle: "These files import each other in a circle: {{files}}." } },
  create(context) {
    const { filename, sourceCode } = context;
    const seen = new Set();
    const wayBack = (file) => {
      if (file === filename) return [file];
      if (seen.has(file)) return undefined;
      seen.add(file);
      for (const { target } of importsOf(file, readFileSync(file, "utf8"))) {
        const rest = wayBack(target);
        if (rest) return [file, ...rest];
      }
    };
    return {
      Program() {
        for (const { target, pos } of importsOf(filename, sourceCode.text)) {
          const files = wayBack(target)?.map((file) => relative(context.cwd, file));
          if (files)
            context.report({
              loc: sourceCode.getLocFromIndex(pos),
              messageId: "circle",
              data: { files: files.join(" → ") },
            });
        }
      },
    };
  },
};
