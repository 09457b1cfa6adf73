// Loads unbash, the parser of shell scripts, when a rule first needs it.
import { Module } from "node:module";
import { IS_BUNDLED, lazyModule } from "./io/bundling";

/**
 * Node can require an ES module, but the `require` that Jest passes to this file cannot. A new module has Node's own.
 */
const requireWithNode = (name: string): unknown => new Module(name).require(require.resolve(name));

// unbash is only an ES module. A bundler follows only a plain call of `require`.
export const bashParser = lazyModule<typeof import("unbash")>(() =>
  // eslint-disable-next-line @typescript-eslint/no-require-imports
  IS_BUNDLED ? require("unbash") : requireWithNode("unbash"),
);
