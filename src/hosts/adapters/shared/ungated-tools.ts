// The calls of some tools never reach an adapter: the provider runs them, or a browser does. Such a tool is sent to the
// model only if the policy could not limit any call to it.
import chunk from "lodash/chunk";
import isEmpty from "lodash/isEmpty";
import uniq from "lodash/uniq";
import type { CallEffects } from "../../../core/engine";
import type { Policy } from "../../../core/policy/model";
import type { Step } from "../../../core/step/types";
import { isWebToolType } from "../../../providers/request-tools";
import type { Plan } from "../../../runtime/planner/plan";
import type { Session } from "../../../runtime/session/session";
import { matchesAny } from "../../../util/glob";
import { LIMITS } from "../../../util/limits";
import { quote } from "../../../util/text";
import { keyOf, type FrameworkTools } from "./framework-tools";
import type { FrameworkTool, HostedCall } from "./types";

/** Stands for a tool that no rule names. */
const ANY_NAME = "any-other-tool";
/** Well below any provider's limit on tools, which would fail a plan. */
const TOOLS_PER_PLAN = 50;

/**
 * The keys of the plan's tools to which the policy allows every call, unchanged, and of whose calls it needs no more
 * than the number. A response shows that much, if the adapter can read it.
 */
function unlimitedKeys({ result: { tools, calls } }: Plan, policy: Policy, isUnwatched: boolean): Set<string> {
  const needingMore = [...policy.facts.values()].flatMap(({ history }) =>
    history && (isUnwatched || history.kind !== "count" || history.same.length > 0) ? history.calls : [],
  );
  const isOnlyCounted = (index: number, key: string): boolean => {
    const { isJudged, paths } = calls.constraints(index, "model");
    return !isJudged || (calls.rules(index).length === 0 && paths.length === 0 && !matchesAny(key, needingMore));
  };
  const unlimited = tools.filter(
    ({ status, exposure, patch, names }, index) =>
      status === "registered" &&
      exposure !== "hidden" &&
      isEmpty(patch?.parameters) &&
      isEmpty(patch?.omitParameters) &&
      !calls.isBound(index) &&
      isOnlyCounted(index, names.key),
  );
  return new Set(unlimited.map(({ names }) => names.key));
}

/** Matches a name that says where its tool comes from, such as `jira/delete`. No server gives a tool such a name. */
const QUALIFIED_NAME = /^(?:[^/]+\/|functions\.|hosted\.|mcp__)/;

/** Names that a glob or a tool's name in the policy may match on a server, such as `delete_x` for `github/delete_*`. */
function rawNamesFor(pattern: string): string[] {
  const name = pattern.replace(/[*?]/g, "x");
  const starts = Array.from(name.matchAll(/[/.:_]/g), ({ index }) => index + 1);
  if (!QUALIFIED_NAME.test(name)) starts.push(0);
  return name.length > LIMITS.nameLength ? [] : starts.map((start) => name.slice(start)).filter(Boolean);
}

/** Decides on the ungated tools of one model request. */
export class UngatedTools {
  constructor(
    private readonly session: Session,
    private readonly plan: Plan,
    private readonly tools: FrameworkTools<unknown>,
    private readonly isUnwatched: boolean,
  ) {}

  /** The framework's ungated tools that must be left out. */
  async limited(candidates: readonly FrameworkTool<unknown>[]): Promise<FrameworkTool<unknown>[]> {
    if (candidates.length === 0) return [];
    const plans = [this.plan, ...(await this.#plansInDoubt(this.tools.addTo))];
    const [keys, allowsWeb] = [
      plans.map(this.#unlimitedKeys),
      plans.every(({ allowsAnyWebSearch }) => allowsAnyWebSearch),
    ];
    const limited = candidates.filter(
      (tool) => !keys.every((each) => each.has(keyOf(tool))) || (isWebToolType(tool.hostedAs!) && !allowsWeb),
    );
    for (const { name } of limited) this.#warn(quote(name));
    return limited;
  }

  /**
   * The tools of a server that the provider connects to, and that may be sent. Their hints and schemas are unknown, so
   * each is planned with no hints, and with every parameter that the policy names.
   *
   * @param allowed The tools that the developer has listed. If undefined, the server may have any tool.
   */
  async ofServer(server: string, allowed: readonly string[] | undefined): Promise<readonly string[] | "all"> {
    const withTools =
      (names: readonly string[], inputSchema?: object) =>
      (step: Step): Step => ({
        ...this.tools.addTo(step),
        dynamicTools: [],
        mcp: { [server]: names.map((name) => ({ name, inputSchema })) },
      });
    const { names, hasRegex } = (await this.#probe(withTools([ANY_NAME]))).result.namesInRules();
    const candidates = uniq(allowed ?? [ANY_NAME, ...names.flatMap(rawNamesFor)]);
    const properties = Object.fromEntries(names.map((name) => [name.replace(/[*?]/g, "x"), {}]));
    const limited = new Set<string>();
    for (const some of chunk(candidates, TOOLS_PER_PLAN)) {
      const adapt = withTools(some, { type: "object", properties });
      for (const keys of [await this.#probe(adapt), ...(await this.#plansInDoubt(adapt))].map(this.#unlimitedKeys))
        for (const name of some) if (!keys.has(keyOf({ name, server }))) limited.add(name);
    }
    if (allowed) {
      for (const name of limited) this.#warn(quote(keyOf({ name, server })));
      return allowed.filter((name) => !limited.has(name));
    }
    if (!hasRegex && limited.size === 0) return "all";
    this.#warn(`The hosted MCP server ${quote(server)}`, " List its allowed tools, to keep those that have no limit.");
    return [];
  }

  /** @param countedAs A key under which the counts already have this call. */
  async record(call: HostedCall, countedAs: string | undefined): Promise<void> {
    const effects = await this.#effectsOf(call);
    const amounts = effects?.amounts.filter(({ cell }) => !countedAs || !matchesAny(countedAs, cell.tracker.calls));
    await this.session.conversation.bookUnjudged({
      tool: keyOf(call),
      effects: effects && { ...effects, amounts: amounts! },
    });
  }

  /** Undefined if a rule or a fact needs more of the call than its name. Such a fact then becomes unknown. */
  async #effectsOf(call: HostedCall): Promise<CallEffects | undefined> {
    const { conversation, unconfirmedTools } = this.session;
    const [key, tools] = [keyOf(call), [{ name: call.name }]];
    const indexIn = ({ result }: Plan): number => result.tools.findIndex(({ names }) => names.key === key);
    const withTool = (step: Step): Step => ({
      ...this.tools.addTo(step),
      ...(call.server === undefined ? { dynamicTools: tools } : { dynamicTools: [], mcp: { [call.server]: tools } }),
    });
    const needsProbe = indexIn(this.plan) < 0 && this.plan.result.readsHistory;
    // The provider may report a name that no plan accepts.
    const plan = needsProbe ? await this.#probe(withTool).catch(() => this.plan) : this.plan;
    if (!this.#unlimitedKeys(plan).has(key)) return undefined;
    const { calledTools, history } = conversation;
    const facts = { arguments: {}, calledTools, history, unconfirmedTools: [...unconfirmedTools] };
    return (await plan.result.calls.judge(indexIn(plan), { ...facts, caller: "model" })).effects;
  }

  readonly #unlimitedKeys = (plan: Plan): Set<string> =>
    unlimitedKeys(plan, this.session.options.planner.snapshot.policy, this.isUnwatched);

  noteUnwatched(names: readonly string[] | undefined, server: string | undefined): void {
    const { readsHistory, namesInRules } = this.plan.result;
    // An unconfirmed tool is kept even if no rule reads the history yet, because the policy may be reloaded.
    for (const name of names ?? [ANY_NAME, ...namesInRules().inHistory.flatMap(rawNamesFor)])
      this.session.unconfirmedTools.add(keyOf({ name, server }));
    if (!readsHistory) return;
    this.plan.warn(
      `specplan cannot see the calls to ${quote(server ?? names!.join())}, so a call that depends on them is refused. Give the agent a model object instead of a model's name.`,
    );
  }

  #probe(adapt: (step: Step) => Step, unconfirmed: Iterable<string> = []): Promise<Plan> {
    return this.session.probe(adapt, [...this.session.conversation.calledTools, ...unconfirmed]);
  }

  /** The plan as it would be if the unconfirmed tools had run, where that could matter. */
  async #plansInDoubt(adapt: (step: Step) => Step): Promise<Plan[]> {
    const { unconfirmedTools } = this.session;
    return unconfirmedTools.size > 0 && this.plan.result.readsHistory
      ? [await this.#probe(adapt, unconfirmedTools)]
      : [];
  }

  #warn(subject: string, advice = ""): void {
    this.plan.warn(`${subject} was left out: the policy limits it, but specplan cannot check its calls.${advice}`);
  }
}
