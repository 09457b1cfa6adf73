import { CALL_EVENTS, type CallRuleEvent } from "./call-events";
import { PLAN_EVENTS, type PlanEvent } from "./plan-events";
import { TOOL_EVENTS, type ToolEvent } from "./tool-events";

export type EventDefinition = ToolEvent | CallRuleEvent | PlanEvent;
export type EventType = keyof typeof TOOL_EVENTS | keyof typeof CALL_EVENTS | keyof typeof PLAN_EVENTS;

/** Every event that a rule can fire. */
export const EVENTS: Readonly<Record<EventType, EventDefinition>> = { ...TOOL_EVENTS, ...CALL_EVENTS, ...PLAN_EVENTS };
export const EVENT_TYPES = Object.keys(EVENTS) as EventType[];
