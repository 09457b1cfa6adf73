// Expresses each way in which two symbolic runs can differ as a formula for the solver to satisfy.
import groupBy from "lodash/groupBy";
import memoize from "lodash/memoize";
import union from "lodash/union";
import { ENTRY_SURFACES, type EntrySurface } from "../../core/plan/entries";
import type { LabelRoles } from "../../core/policy/label-roles";
import { factsReadBy, pathsOf, type Fact, type Rule } from "../../core/policy/model";
import { CALLERS, type Caller } from "../../core/step/types";
import type { Direction } from "../../runtime/planner/compare/plans";
import { acceptsAll, isLooser, schemaOfParameter } from "../../runtime/planner/compare/strictness";
import { isObject } from "../../util/json";
import { select } from "./logic/cases";
import { all, and, any, FALSE, not, or, bool, TRUE, xor, type Bool } from "./logic/formula";
import type { SymbolicInputs } from "./model/inputs";
import { READING_MODELS } from "./model/read-path";
import type { SymbolicRun } from "./model/run";
import type { SymbolicTool } from "./model/tool";
import { readOptionsKey } from "./model/unconstrained";
import { resultWidenings, rolesIn } from "./result-differences";
import { term } from "./strings/terms";
import {
  ABSENT,
  constant,
  isSet,
  isTrue,
  JSON_KINDS,
  mayDiffer,
  orElse,
  sameText,
  type SymbolicJson,
} from "./values/json";
import { has } from "./values/lists";

export interface DifferenceGoal {
  /** Goals of the same kind describe the same change for different tools. */
  readonly kind: string;
  /** Unset if the difference is that the whole plan fails. */
  readonly tool?: SymbolicTool;
  readonly when: Bool;
}

const WIRE_SETTINGS = ["flatten", "maxNameLength", "startsPlainly", "namesByServer", "reservedNames"] as const;

/** One tool under one of the two policies. `tools` has an item for each rule that may offer it. */
interface ToolUnderPolicy {
  readonly run: SymbolicRun;
  readonly tools: readonly SymbolicTool[];
}

const some = ({ tools }: ToolUnderPolicy, test: (tool: SymbolicTool) => Bool): Bool => any(tools.map(test));

/** Whether the model reaches the tool through this surface. A tool that search has loaded does not count as listed. */
function isReachedThrough(tool: SymbolicTool, surface: EntrySurface): Bool {
  return and(
    tool.isOn(surface),
    surface === "listed" ? not(and(tool.isOn("searchable"), tool.flag("isLoaded"))) : TRUE,
  );
}

/** Whether the tool is reached through some surface in `is` and not in `was`. */
function gains(was: ToolUnderPolicy, is: ToolUnderPolicy): Bool {
  return any(
    ENTRY_SURFACES.map((surface) =>
      and(
        some(is, (tool) => isReachedThrough(tool, surface)),
        not(some(was, (tool) => isReachedThrough(tool, surface))),
      ),
    ),
  );
}

/**
 * Whether this is the search tool and no rule denies it. It then comes and goes with the deferred tools, which gives
 * the model nothing new.
 */
function isSearchSideEffect(was: ToolUnderPolicy, is: ToolUnderPolicy): Bool {
  const tools = [...was.tools, ...is.tools];
  return and(bool(tools[0]!.origin.defined?.kind === "search"), not(any(tools.map((tool) => tool.has("denied")))));
}

function inBoth(was: ToolUnderPolicy, is: ToolUnderPolicy, test: (was: SymbolicTool, is: SymbolicTool) => Bool): Bool {
  return some(was, (a) => some(is, (b) => and(a.has("registered"), b.has("registered"), test(a, b))));
}

/**
 * Two formulas: that one of these callers can make an allowed call, and that one can make a call that is not denied.
 */
function possibleCalls({ run: { calls }, tools }: ToolUnderPolicy, callers: readonly Caller[]): Bool[] {
  const passes = (isStopped: "isStopped" | "isDenied"): Bool =>
    any(
      tools.flatMap((tool) =>
        callers.map((caller) =>
          and(calls.passesGate(tool, caller, TRUE), not(calls.verdictOn(tool, caller)[isStopped])),
        ),
      ),
    );
  return [passes("isStopped"), passes("isDenied")];
}

/**
 * Whether a call gets a more permissive verdict: for a caller that has the tool under both policies, for the host, or
 * for the model by its best path (direct or through code).
 */
function callGains(was: ToolUnderPolicy, is: ToolUnderPolicy): Bool {
  if (is.tools.every(({ origin }) => origin.source === "hosted")) return FALSE;
  const improves = (...callers: Caller[]): Bool => {
    const [before, after] = [possibleCalls(was, callers), possibleCalls(is, callers)];
    return any(after.map((passes, at) => and(passes, not(before[at]!))));
  };
  const had = (caller: Caller): Bool =>
    caller === "host" ? TRUE : some(was, (tool) => was.run.calls.passesGate(tool, caller, TRUE));
  return or(improves("model", "code"), ...CALLERS.map((caller) => and(had(caller), improves(caller))));
}

/** Whether hosted web search can reach more: more domains, or the live web in place of an index or a cache. */
function searchesMore({ edits: was }: SymbolicTool, { edits: is }: SymbolicTool): Bool {
  const [before, after] = [was.value("allowedDomains"), is.value("allowedDomains")];
  const isOffline = (edits: typeof was): Bool =>
    and(isSet(edits.value("externalAccess")), not(edits.value("externalAccess").bool()));
  const isIndexed = (edits: typeof was): Bool => isTrue(edits.value("indexedAccess"));
  return or(
    and(
      isSet(before),
      or(
        not(isSet(after)),
        after.items((domain) => not(has(before.items, domain))),
      ),
    ),
    and(not(isOffline(is)), or(isOffline(was), and(isIndexed(was), not(isIndexed(is))))),
  );
}

/** What the tool can get for a parameter. These are the kinds of `runtime/planner/compare/call-restrictions.ts`. */
function limitOf(tool: SymbolicTool, name: string): Record<"bound" | "boundIfSent" | "omitted" | "free", Bool> {
  const [hasValue, omits] = [isSet(tool.edits.boundValue(name)), tool.edits.omits(name)];
  const bound = and(hasValue, tool.hasParameter(name));
  return {
    bound,
    boundIfSent: and(hasValue, not(bound), not(omits)),
    omitted: and(omits, not(bound)),
    free: and(not(hasValue), not(omits)),
  };
}

/** The parameter's schema in a patch, or else in the pack that defines the tool. A server's schema is not modelled. */
function schemaOf({ edits, origin }: SymbolicTool, name: string): SymbolicJson {
  const root = origin.defined?.body.inputSchema;
  return isObject(root) ? orElse(edits.schemaOf(name), constant(schemaOfParameter(root, name))) : edits.schemaOf(name);
}

/** Whether the schema may reject the value. A value that comes from a fact is known only by its type. */
function mayReject(schema: SymbolicJson, value: SymbolicJson): Bool {
  return select(schema.forms(), (form) =>
    and(
      any(JSON_KINDS.map((type) => and(value.is(type), bool(isLooser({ type }, form))))),
      select(value.forms(), (each) =>
        bool(JSON.stringify(each ?? null).includes('{"unknown":') || !acceptsAll(form, [each])),
      ),
    ),
  );
}

/** Whether the tool may get something for the parameter in `is` that a bind, an omission or a schema ruled out. */
function loosensParameter(was: SymbolicTool, is: SymbolicTool, name: string): Bool {
  const [from, to] = [limitOf(was, name), limitOf(is, name)];
  const [before, after] = [schemaOf(was, name), schemaOf(is, name)];
  const isFile = ({ edits }: SymbolicTool): Bool => has(edits.value("shape.fileParameters").items, term(name));
  const isWeaker =
    before.identity() === after.identity()
      ? FALSE
      : select(before.forms(), (old) => select(after.forms(), (schema) => bool(isLooser(schema, old))));
  const isSameValue = not(mayDiffer(was.edits.boundValue(name), is.edits.boundValue(name)));
  const isRefused = select(after.forms(), (schema) => bool(schema === false));
  const mayGetValue = or(to.bound, and(not(to.omitted), not(isRefused)));
  const isPatched = isSet(was.edits.schemaOf(name));
  return or(
    and(from.bound, not(and(to.bound, isSameValue))),
    and(from.boundIfSent, mayGetValue, not(and(to.boundIfSent, isSameValue))),
    and(from.omitted, mayGetValue),
    and(from.free, to.free, or(isWeaker, and(isPatched, xor(isFile(was), isFile(is))))),
    and(from.free, or(to.bound, and(to.boundIfSent, isWeaker)), mayReject(before, is.edits.boundValue(name))),
  );
}

const openPatchDiffers = ({ edits: was }: SymbolicTool, { edits: is }: SymbolicTool): Bool =>
  and(or(was.hasOpenPatch, is.hasOpenPatch), bool(was.identity(() => false) !== is.identity(() => false)));

function isReworded(was: SymbolicTool, is: SymbolicTool, runs: readonly SymbolicRun[]): Bool {
  const [a, b] = runs.map(({ draft }) => WIRE_SETTINGS.map((key) => draft.setting(key).value));
  const parts = union(was.edits.names, is.edits.names).filter((name) => !name.startsWith("bound."));
  return or(
    bool(JSON.stringify(was.origin.defined?.body) !== JSON.stringify(is.origin.defined?.body)),
    was.nameAs("id") === is.nameAs("id") ? FALSE : not(sameText(was.nameAs("id"), is.nameAs("id"))),
    openPatchDiffers(was, is),
    ...a!.map((setting, at) => mayDiffer(setting, b![at] ?? ABSENT)),
    ...parts.map((name) => mayDiffer(was.edits.value(name), is.edits.value(name))),
    ...union(was.edits.parameters, is.edits.parameters).map((name) =>
      or(
        xor(limitOf(was, name).bound, limitOf(is, name).bound),
        and(was.hasParameter(name), xor(was.edits.omits(name), is.edits.omits(name))),
      ),
    ),
  );
}

/** The ways in which `is` may allow more than `was`, by kind. Swapping the arguments gives the narrowings. */
function widenings(was: ToolUnderPolicy, is: ToolUnderPolicy, roles: LabelRoles): Record<string, Bool> {
  const [gained, isSearch] = [and(gains(was, is), not(gains(is, was))), isSearchSideEffect(was, is)];
  const isHosted = is.tools.some(({ origin }) => origin.source === "hosted");
  const names = union(...[...was.tools, ...is.tools].map(({ edits }) => edits.parameters));
  const ofResults = was.tools.flatMap((a) => is.tools.map((b) => resultWidenings([was.run, is.run], [a, b], roles)));
  const ofCalls = {
    result: any(ofResults.map(({ result }) => result)),
    label: any(ofResults.map(({ label }) => label)),
    open: inBoth(was, is, openPatchDiffers),
    ...Object.fromEntries(
      names.map((name) => [`parameter ${name}`, inBoth(was, is, (a, b) => loosensParameter(a, b, name))]),
    ),
  };
  return {
    surface: and(gained, not(isSearch)),
    call: and(
      not(gained),
      or(
        not(isSearch),
        inBoth(was, is, () => TRUE),
      ),
      callGains(was, is),
    ),
    ...(isHosted
      ? { search: inBoth(was, is, (a, b) => and(a.isOn("listed"), b.isOn("listed"), searchesMore(a, b))) }
      : ofCalls),
  };
}

/** The changes that allow neither more nor less: a move between surfaces, or a changed definition. */
function sidewaysChanges(
  direction: "moved" | "reworded",
  was: ToolUnderPolicy,
  is: ToolUnderPolicy,
): Record<string, Bool> {
  const [gained, lost] = [gains(was, is), gains(is, was)];
  if (direction === "moved") {
    const isListed = (side: ToolUnderPolicy): Bool => some(side, (tool) => tool.isOn("listed"));
    const differs = or(gained, lost, xor(isListed(was), isListed(is)));
    return { surface: and(differs, or(not(xor(gained, lost)), isSearchSideEffect(was, is))) };
  }
  const differs = inBoth(was, is, (a, b) => and(a.isReachable, isReworded(a, b, [was.run, is.run])));
  return { definition: and(not(gained), not(lost), differs) };
}

/** Two symbolic runs on the same inputs, one for each policy. */
export class RunComparison {
  readonly #factsByPaths = memoize((run: SymbolicRun) => groupBy([...run.draft.policy.facts.values()], pathsKeyOf));

  constructor(
    readonly before: SymbolicRun,
    readonly after: SymbolicRun,
  ) {}

  get inputs(): SymbolicInputs {
    return this.before.draft.inputs;
  }

  /**
   * What every query assumes. Steps with a malformed value are left out, since that difference is not worth reporting,
   * unless the two policies declare the fact differently. Read this after `goals`, which adds to it.
   */
  get assumptions(): Bool {
    const malformed = (run: SymbolicRun, other: SymbolicRun): Bool[] =>
      run.draft.malformedFacts.map(({ fact, isRead, isMalformed, isMistyped }) => {
        const counterparts = this.#factsByPaths(other)[pathsKeyOf(fact)] ?? [];
        const isAlike = counterparts.some((counterpart) => validationKeyOf(counterpart) === validationKeyOf(fact));
        return and(isRead, isAlike ? isMalformed : counterparts.length === 0 ? isMistyped : FALSE);
      });
    const { before, after } = this;
    return and(before.axioms, after.axioms, not(any([...malformed(before, after), ...malformed(after, before)])));
  }

  goals(direction: Direction): DifferenceGoal[] {
    const [from, to] = direction === "narrowed" ? [this.after, this.before] : [this.before, this.after];
    const isSideways = direction === "moved" || direction === "reworded";
    const subjects = [...to.subjects, ...from.subjects];
    const roles = rolesIn(from);
    const ofTools = [...new Set(subjects.map(({ id }) => id))].flatMap((id) => {
      const toolUnder = (run: SymbolicRun): ToolUnderPolicy => ({
        run,
        tools: run.subjects.filter((tool) => tool.id === id),
      });
      const [was, is] = [toolUnder(from), toolUnder(to)];
      const changes = Object.entries(isSideways ? sidewaysChanges(direction, was, is) : widenings(was, is, roles));
      return changes.map(([kind, when]) => ({ kind, tool: subjects.find((tool) => tool.id === id)!, when }));
    });
    const bothSucceed = and(from.succeeds, to.succeeds);
    const goals = [
      ...ofTools.map((goal) => ({ ...goal, when: and(goal.when, bothSucceed) })),
      ...(isSideways ? [] : oneSidedFailures(from, to)),
    ];
    return goals.filter(({ when }) => when !== FALSE);
  }

  /**
   * For each changed rule, the condition under which it acts differently in the two policies: on the step, or on the
   * tool or its server.
   */
  effectsOn(tool: SymbolicTool | undefined, changed: ReadonlySet<string>): Map<string, Bool> {
    const ofRule = (name: string): Bool => {
      const sides = [this.before, this.after].map((run) => {
        const rule = run.draft.policy.rules.get(name);
        const firings = rule
          ? run.firings(rule).filter(({ target }) => target.id === tool?.id || target.id === "step")
          : [];
        return {
          act: rule && !rule.event.reads.length && JSON.stringify([rule.phase, rule.event.type, rule.event.params]),
          holds: any(firings.map(({ holds }) => holds)),
        };
      });
      const [a, b] = sides as [(typeof sides)[number], (typeof sides)[number]];
      return a.act && a.act === b.act ? xor(a.holds, b.holds) : or(a.holds, b.holds);
    };
    return new Map([...changed].map((name) => [name, ofRule(name)]));
  }
}

const pathsKeyOf = (fact: Fact): string => JSON.stringify(pathsOf(fact));

/** Two facts with the same key reject the same inputs. For a reading with no model, any option may matter. */
const validationKeyOf = (fact: Fact): string =>
  READING_MODELS[fact.read!] ? JSON.stringify([fact.type, fact.enum, fact.read, fact.gather]) : readOptionsKey(fact);

/**
 * The goals in which the plan fails under `from` only. A shipped rule that fails for lack of capacity does not count.
 */
function oneSidedFailures(from: SymbolicRun, to: SymbolicRun): DifferenceGoal[] {
  const commonFailures = new Set(to.draft.failures.map(({ when }) => when));
  const needsCapacity = (cause: Rule | Fact): boolean =>
    "event" in cause &&
    from.draft.isUnchangedShipped(cause) &&
    factsReadBy(cause).some((fact) => from.facts.isCapacityFact(fact));
  const failures = from.draft.failures.filter(({ when, cause }) => !commonFailures.has(when) && !needsCapacity(cause));
  return [...new Set(failures.map(({ cause }) => cause))].map((cause) => ({
    kind: `failure ${cause.name}`,
    when: all([any(failures.flatMap((each) => (each.cause === cause ? each.when : []))), to.succeeds]),
  }));
}
