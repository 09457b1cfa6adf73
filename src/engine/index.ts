// All that the layers above may see of the engine.
export { definedTools } from "./defined-tools";
export { atBest, evaluate } from "./judge";
export * from "./result";
export { Core } from "./run";
