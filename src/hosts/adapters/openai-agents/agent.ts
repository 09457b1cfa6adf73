// Wraps an agent. The wrapped agent inherits from the original, so it sees later changes such as a pushed handoff, and
// an assignment to it leaves the original alone.
import type { Agent, AgentInputItem, Handoff, RunContext } from "@openai/agents";
import mapValues from "lodash/mapValues";
import { SpecplanError } from "../../../util/errors";
import { quote } from "../../../util/text";
import { markAsWrapped } from "./agent-tools";
import { onToolStart } from "./local-tools";
import { listMcpTools } from "./mcp-servers";
import { watchedModel } from "./model";
import { Run } from "./run";
import { Turn } from "./turn";
import type { LocalCall, Policy } from "./types";

/** The policy of each wrapped agent. */
const policies = new WeakMap<Agent, Policy>();

/** The wrapped agents of each source, by original. A saved run names its agents, so each must exist only once. */
const wrappedAgents = new WeakMap<Policy["source"], WeakMap<Agent, Agent[]>>();

const isSamePolicy = (one: Policy, other: Policy): boolean =>
  one.source === other.source && Boolean(one.userApproves) === Boolean(other.userApproves);

const isHandoff = (target: Agent | Handoff): target is Handoff => "onInvokeHandoff" in target;

function wrappedHandoff(policy: Policy, handoff: Handoff): Handoff {
  const changes: Partial<Handoff> = {
    agent: wrapped(policy, handoff.agent),
    onInvokeHandoff: async (...args) => wrapped(policy, await handoff.onInvokeHandoff(...args)),
  };
  return Object.assign(Object.create(Object.getPrototypeOf(handoff) as object) as Handoff, handoff, changes);
}

/** Reads give wrapped targets, and writes such as `push` go to the list itself. */
function wrappedHandoffs(policy: Policy, handoffs: Agent["handoffs"]): Agent["handoffs"] {
  return new Proxy(handoffs, {
    get(_handoffs, key) {
      const value: unknown = Reflect.get(handoffs, key);
      if (typeof value !== "object" || typeof key === "symbol") return value;
      const target = value as Agent | Handoff;
      return isHandoff(target) ? wrappedHandoff(policy, target) : wrapped(policy, target);
    },
  });
}

function onEvent({ source }: Policy, event: unknown, args: unknown[]): void {
  const runContext = args[0] as RunContext;
  if (event === "agent_start") Run.of(source, runContext).onAgentStart(args[2] as AgentInputItem[] | undefined);
  if (event === "agent_handoff" && policies.get(args[1] as Agent)?.source === source)
    Run.of(source, runContext).onHandoff();
  if (event === "agent_end") Run.of(source, runContext).onAgentEnd(runContext);
  if (event === "agent_tool_start")
    onToolStart(runContext, args[1] as object, (args[2] as { toolCall: LocalCall }).toolCall);
}

function createWrapped(policy: Policy, plain: Agent): Agent {
  const agent = Object.create(plain) as Agent;
  // The SDK knows a sandbox agent by a symbol that must be the agent's own property.
  for (const symbol of Object.getOwnPropertySymbols(plain)) Reflect.set(agent, symbol, Reflect.get(plain, symbol));
  const assigned: Partial<Agent> = {};
  const turnNow = (): Turn | undefined => (Turn.current()?.agent === agent ? Turn.current() : undefined);

  const methods: Partial<Agent> = {
    // The run's loop calls this method first in each turn.
    async getEnabledHandoffs(runContext) {
      const turn = new Turn(agent, plain, policy, runContext).enter();
      const handoffs = await plain.getEnabledHandoffs.call(agent, runContext);
      return turn.handoffs(handoffs.map((handoff) => wrappedHandoff(policy, handoff as Handoff)));
    },
    getAllTools(runContext, ...rest) {
      const turn = turnNow();
      if (turn?.runContext === runContext && !turn.hasListedTools) return turn.tools(...rest);
      return new Turn(agent, plain, policy, runContext).toolsForSavedRun();
    },
    // The run's loop awaits this method after it has shown its state, and before the model's request.
    async getSystemPrompt(runContext) {
      await turnNow()?.noteInput();
      return plain.getSystemPrompt.call(agent, runContext);
    },
    getMcpTools: (...args) => listMcpTools(agent, plain, ...args),
    clone: (config) => wrapped(policy, plain.clone({ ...agent, ...assigned, ...config })),
    asTool(options: object) {
      const tool = plain.asTool.call(agent, options as never);
      markAsWrapped(agent, tool);
      return tool as never;
    },
    emit(event, ...args) {
      onEvent(policy, event, args);
      return plain.emit(event, ...args);
    },
  };
  const accessor = <Key extends keyof Agent>(
    key: Key,
    view: (value: Agent[Key]) => Agent[Key],
  ): PropertyDescriptor => ({
    get: () => view(assigned[key] ?? plain[key]),
    set: (value: Agent[Key]) => void (assigned[key] = value),
  });
  return Object.defineProperties(agent, {
    ...mapValues(methods, (value) => ({ value, writable: true })),
    handoffs: accessor("handoffs", (handoffs) => wrappedHandoffs(policy, handoffs)),
    modelSettings: accessor("modelSettings", (settings) => turnNow()?.repaired(settings) ?? settings),
    model: accessor("model", (model) => {
      const turn = turnNow();
      return turn && typeof model === "object" ? watchedModel(model, turn) : model;
    }),
  });
}

/** An agent that is already wrapped keeps its own policy. */
function wrapped(policy: Policy, plain: Agent): Agent {
  if (policies.has(plain)) return plain;
  const byOriginal = wrappedAgents.get(policy.source) ?? new WeakMap<Agent, Agent[]>();
  wrappedAgents.set(policy.source, byOriginal);
  const known = byOriginal.get(plain) ?? [];
  const found = known.find((agent) => isSamePolicy(policies.get(agent)!, policy));
  if (found) return found;
  const agent = createWrapped(policy, plain);
  policies.set(agent, policy);
  byOriginal.set(plain, [...known, agent]);
  return agent;
}

/** @throws SpecplanError if the agent has another policy. */
export function wrapAgent(policy: Policy, agent: Agent): Agent {
  const earlier = policies.get(agent);
  if (earlier && !isSamePolicy(earlier, policy))
    throw new SpecplanError(
      "invalid_call",
      `The agent ${quote(agent.name)} is already under a policy. Wrap the original agent, or wrap it once with a ` +
        "function that returns each run's session.",
    );
  return wrapped(policy, agent);
}
