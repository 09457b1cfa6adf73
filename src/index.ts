import { lendRequire } from "./common/bundling";

const takeBack = lendRequire();

export { prove, type ProveOptions } from "./analysis";
export type { Counterexample, InvariantResult, Proofs } from "./analysis/types";
export { formatDiagnostic, type Diagnostic, type DiagnosticCode, type Problem } from "./common/diagnostics";
export {
  FormatMismatchError,
  InvalidPolicyError,
  InvalidStepError,
  LimitExceededError,
  PolicyFailureError,
  ToolCollisionError,
  type ErrorCode,
} from "./common/errors";
export { LIMITS } from "./common/limits";
export { SpecplanError } from "./common/specplan-error";
export type { CallRule, DenyMatch, ServerState, TraceStep, Warning } from "./engine";
export type { Applied } from "./formats/apply";
export type * from "./formats/types";
export type { SearchAnswer } from "./plan/answer-search";
export type { DenialCode, ToolCall, Verdict } from "./plan/authorize";
export type { Churn, ToolChange } from "./plan/churn";
export type { Cost, Size, Sizes } from "./plan/cost";
export type { Entry } from "./plan/entries";
export type { Explanation } from "./plan/explain";
export type { CallExplanation } from "./plan/explain-call";
export type { ListedTool } from "./plan/listed-tools";
export type { Match } from "./plan/match";
export type { NestedTool } from "./plan/nested";
export type { Plan, PlanJson } from "./plan/plan";
export { createPlanner, type Planner, type PlannerEvents, type PlannerStatus } from "./plan/planner";
export type {
  LayerSource,
  PlannerOptions,
  ShadowOptions,
  TogglesFunction,
  TogglesSource,
} from "./plan/planner-options";
export type { Call, RefusalCode, Resolution } from "./plan/resolve";
export type { Ranker } from "./plan/search";
export type { ShadowChange, ShadowReport } from "./plan/shadow/report";
export type { ReloadError } from "./policy/store";
export type { Reason } from "./policy/terms";
export type { ScopedToggles, Toggles } from "./policy/toggles";
export { createSession, type Session } from "./session/session";
export type { SessionState } from "./session/state";
export type {
  Approval,
  CallEvent,
  CallOptions,
  OwnTool,
  SessionCall,
  SessionEvents,
  SessionOptions,
  ServerContext,
  ToolContext,
} from "./session/types";
export { MCP_RESULT_TYPES } from "./specs/typescript";
export { prepareCatalog, type PreparedCatalog } from "./step/catalog";
export type {
  Api,
  Caller,
  Catalog,
  DynamicFunction,
  DynamicNamespace,
  Environment,
  Exposure,
  ExtensionTool,
  McpServer,
  Model,
  ServerStatus,
  Source,
  Step,
} from "./step/types";

takeBack();
