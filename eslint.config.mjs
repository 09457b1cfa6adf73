import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import globals from "globals";
import tseslint from "typescript-eslint";
import { noImportCircle } from "./scripts/no-import-circle.mjs";

/** Imports run one way: a folder may import only from the rows below its own. */
const LAYERS = [
  ["cli"],
  ["server", "integrations"],
  ["authoring"],
  ["analysis"],
  ["session"],
  ["sandbox"],
  ["plan"],
  ["formats"],
  ["engine"],
  ["policy"],
  ["step"],
  ["specs"],
  ["common"],
];

const ENGINE = LAYERS.findIndex(([folder]) => folder === "engine");
const ENGINE_INSIDES = { group: ["../**/engine/*"], message: "Import the engine's index. The rest is its own." };

const oneWayImports = LAYERS.map((folders, index) => {
  const above = LAYERS.slice(0, index).flat();
  const upwards = above.map((folder) => ({ regex: `^(\\.\\./)+${folder}(/|$)`, message: "Imports run one way." }));
  return {
    files: folders.map((folder) => `src/${folder}/**/*.ts`),
    rules: {
      "no-restricted-imports": ["error", { patterns: [...upwards, ...(index < ENGINE ? [ENGINE_INSIDES] : [])] }],
    },
  };
});

export default defineConfig(
  { ignores: ["dist/", "coverage/", "**/node_modules/"] },
  js.configs.recommended,
  tseslint.configs.recommended,
  { languageOptions: { globals: globals.node } },
  {
    files: ["src/**/*.ts"],
    extends: [tseslint.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true, tsconfigRootDir: import.meta.dirname } },
    plugins: { specplan: { rules: { "no-import-circle": noImportCircle } } },
    rules: {
      "@typescript-eslint/explicit-function-return-type": ["error", { allowExpressions: true }],
      "specplan/no-import-circle": "error",
    },
  },
  oneWayImports,
  { files: ["test/**"], rules: { "@typescript-eslint/no-explicit-any": "off" } },
);
