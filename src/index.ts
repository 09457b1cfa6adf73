export { formatDiagnostic, type Diagnostic, type DiagnosticCode, type Problem } from "./common/diagnostics";
export {
  FormatMismatchError,
  InvalidPolicyError,
  InvalidStepError,
  LimitExceededError,
  PolicyFailureError,
  SpecplanError,
  ToolCollisionError,
  type ErrorCode,
} from "./common/errors";
export { LIMITS } from "./common/limits";
export type { Reason } from "./engine/actions";
export type { Warning } from "./engine/state";
export type { SearchAnswer } from "./plan/answer-search";
export type { Churn, ToolChange } from "./plan/churn";
export type { Cost, Size, Sizes } from "./plan/cost";
export type { NestedTool } from "./plan/describe";
export type { Entry } from "./plan/entries";
export type { Explanation, Match } from "./plan/explain";
export type * from "./plan/formats/types";
export type { Plan, PlanJson } from "./plan/plan";
export {
  createPlanner,
  type Planner,
  type PlannerEvents,
  type PlannerOptions,
  type PlannerStatus,
  type ReloadError,
  type TogglesFunction,
  type TogglesSource,
} from "./plan/planner";
export type { Call, Caller, RefusalCode, Resolution } from "./plan/resolve";
export type { TraceStep } from "./plan/trace";
export type { DenyMatch, ServerState } from "./plan/view";
export type { Toggles } from "./policy/toggles";
export { MCP_RESULT_TYPES } from "./specs/typescript";
export { prepareCatalog, type PreparedCatalog } from "./step/catalog";
export type {
  Api,
  Catalog,
  DynamicFunction,
  DynamicNamespace,
  Environment,
  Exposure,
  ExtensionTool,
  McpServer,
  ServerStatus,
  Source,
  Step,
} from "./step/types";
