// The engine's interface to the rest of specplan. To read the engine itself, start at plan-engine.ts.
export { evaluate, partiallyEvaluate, UNKNOWN } from "./evaluate/conditions";
export { comparable } from "./history/origins";
export type * from "./history/types";
export { PlanEngine } from "./plan-engine";
export { SHORTEST_NAME_LIMIT } from "./registration";
export * from "./result";
export { definedTools, type DefinedTool } from "./tools/defined-tools";
