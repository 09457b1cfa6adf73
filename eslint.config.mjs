import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import globals from "globals";
import tseslint from "typescript-eslint";

/** Imports run one way: a folder may import only from the rows below its own. */
const LAYERS = [
  ["cli"],
  ["server", "integrations"],
  ["authoring"],
  ["plan"],
  ["engine"],
  ["policy"],
  ["step"],
  ["specs"],
  ["common"],
];

const oneWayImports = LAYERS.slice(1).map((folders, index) => ({
  files: folders.map((folder) => `src/${folder}/**/*.ts`),
  rules: {
    "no-restricted-imports": [
      "error",
      { patterns: LAYERS.slice(0, index + 1).flatMap((above) => above.map((folder) => `../**/${folder}/*`)) },
    ],
  },
}));

export default defineConfig(
  { ignores: ["dist/", "coverage/", "**/node_modules/"] },
  js.configs.recommended,
  tseslint.configs.recommended,
  { languageOptions: { globals: globals.node } },
  {
    files: ["src/**/*.ts"],
    extends: [tseslint.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true, tsconfigRootDir: import.meta.dirname } },
    rules: { "@typescript-eslint/explicit-function-return-type": ["error", { allowExpressions: true }] },
  },
  oneWayImports,
  { files: ["test/**"], rules: { "@typescript-eslint/no-explicit-any": "off" } },
);
