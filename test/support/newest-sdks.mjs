// With `node --import`, an example gets the newest major versions of its SDKs. This needs Node 24, which also strips the types.
import { registerHooks } from "node:module";

const NEWEST = { ai: "ai7", openai: "openai7", "@ai-sdk/openai": "@ai-sdk/openai4" };

const newest = (specifier) =>
  specifier
    .replace(/^(ai|openai|@ai-sdk\/openai)(?=\/|$)/, (name) => NEWEST[name])
    .replace("./setup.mjs", "./setup.mts");

registerHooks({ resolve: (specifier, context, next) => next(newest(specifier), context) });
