// Loads unbash, the parser of shell scripts, when a rule first needs it.
import { Module } from "node:module";
import { IS_BUNDLED, lazyModule } from "./io/bundling";

// unbash is only an ES module. Node can require such a module, but the `require` that Jest passes to this file cannot.
// A new module has Node's own `require`. A bundler, in turn, follows only a plain call.
export const bashParser = lazyModule<typeof import("unbash")>(() =>
  // eslint-disable-next-line @typescript-eslint/no-require-imports
  IS_BUNDLED ? require("unbash") : new Module("unbash").require(require.resolve("unbash")),
);
