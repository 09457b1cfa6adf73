// All that the layers above may see of the engine.
export { definedTools, type DefinedTool } from "./defined-tools";
export { SHORTEST_NAME_LIMIT } from "./intake";
export { partiallyEvaluate as atBest, evaluate } from "./judge";
export * from "./result";
export { PlanEngine } from "./run";
