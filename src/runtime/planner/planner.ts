import { EventEmitter } from "node:events";
import attempt from "lodash/attempt";
import differenceBy from "lodash/differenceBy";
import sortedLastIndex from "lodash/sortedLastIndex";
import uniqBy from "lodash/uniqBy";
import { summarise, type Diagnostic } from "../../util/diagnostics";
import { messageOf, PolicyFailureError } from "../../util/errors";
import { toArray } from "../../util/json";
import { abbreviate } from "../../util/text";
import { PolicyStore, type ReloadError } from "./load/policy-store";
import type { PolicySnapshot } from "../../core/policy/snapshot";
import { mergeToggles, type ActiveToggles, type Toggles } from "../../core/policy/toggles";
import { acceptToggles, withoutStale } from "../../core/policy/toggles/checks";
import { watchChanges } from "./load/watch";
import type { PreparedCatalog } from "../../core/step/catalog";
import { readStep } from "../../core/step/context";
import type { Catalog, Step } from "../../core/step/types";
import { PlanMaker } from "./make-plan";
import type { Plan } from "./plan";
import { checkPlannerOptions, stackOf, type PlannerOptions, type TogglesSource } from "./planner-options";
import { Tally, type ShadowEvent, type ShadowReport } from "./shadow/report";
import { Shadow } from "./shadow/shadow";

export interface PlannerStatus {
  /** Of the rules and the toggles together. Plans carry it. */
  readonly revision: string;
  readonly rulesRevision: string;
  readonly togglesRevision: string;
  readonly layers: readonly { readonly name: string; readonly files: readonly string[] }[];
  /** Those in force, from files and objects. */
  readonly toggles: ActiveToggles;
  /** Null once the files are good again. */
  readonly lastError: ReloadError | null;
  /** Of files that load, such as a rule file that its pack does not list. */
  readonly warnings: readonly Diagnostic[];
}

export interface PlannerEvents {
  /** Another revision is in force, or the files are good again. */
  reload: PlannerStatus;
  reloadError: ReloadError;
  /** The same for the files of the shadow. */
  shadowError: ReloadError;
  /** A reload has brought a new one. */
  warning: Diagnostic;
  /** @internal */
  shadowStep: ShadowEvent;
}

/** @typeParam Attributes The type of its steps' `attributes`. */
export class Planner<Attributes extends object = object> {
  readonly #events = new EventEmitter();
  readonly #sources: readonly TogglesSource[];
  readonly #store: PolicyStore;
  readonly #maker: PlanMaker;
  readonly #clock: () => number | Date;
  readonly #shadow: { readonly store: PolicyStore; readonly steps: Shadow } | undefined;
  readonly #stopWatching: readonly (() => void)[];
  #basis: { readonly snapshot: PolicySnapshot; readonly until: number } | undefined;

  /** @internal */
  constructor(options: PlannerOptions) {
    checkPlannerOptions(options);
    const { rules, shadow } = options;
    this.#sources = [...toArray(options.toggles)];
    this.#store = new PolicyStore(
      stackOf(rules, "rules"),
      this.#sources.filter((source) => typeof source !== "function"),
    );
    this.#maker = new PlanMaker(options.cache, options.search);
    this.#clock = options.now ?? (() => Date.now());
    if (shadow) {
      const store = new PolicyStore(stackOf(shadow.rules ?? rules, "shadow.rules"), toArray(shadow.toggles));
      const candidate = { store, hasToggles: shadow.toggles !== undefined, sample: shadow.sample ?? 1 };
      this.#shadow = { store, steps: new Shadow(candidate, (event) => this.#events.emit("shadowStep", event)) };
    }
    // The schemas of steps and catalogs are compiled on first use, and no request should have to wait for that.
    readStep({ mcp: { server: [] } });
    this.#stopWatching = (options.watch ? this.#stores : []).map((store) =>
      watchChanges(
        () => store.changes(),
        () => this.#reload(store),
      ),
    );
  }

  get #stores(): PolicyStore[] {
    return this.#shadow ? [this.#store, this.#shadow.store] : [this.#store];
  }

  /** The revision in force. */
  get revision(): string {
    return this.#store.snapshot.revision;
  }

  /** @internal */
  get release(): PolicySnapshot {
    return this.#store.snapshot;
  }

  /** While it is the same object, a step gets the same plan. Undefined where a toggles function has a say. @internal */
  get basis(): object | undefined {
    if (this.#hasFunctions) return undefined;
    const [{ snapshot: release }, until] = [this.#store, this.nextEnd()];
    if (this.#basis?.snapshot !== release || this.#basis.until !== until) this.#basis = { snapshot: release, until };
    return this.#basis;
  }

  get #hasFunctions(): boolean {
    return this.#store.snapshot.parts.length < this.#sources.length;
  }

  /** When the next scoped entry runs out, or Infinity. @internal */
  nextEnd(): number {
    const { ends } = this.#store.snapshot;
    return ends.length === 0 ? Infinity : (ends[sortedLastIndex(ends, this.now())] ?? Infinity);
  }

  /** With no time, nobody can say which toggles apply. @internal */
  now(): number {
    const given: unknown = attempt(this.#clock);
    const now = typeof given === "object" ? Number(given ?? NaN) : given;
    if (typeof now === "number" && Number.isFinite(now)) return now;
    const message = `The function "now" gave no Date or milliseconds: ${abbreviate(messageOf(given), 200)}`;
    throw new PolicyFailureError("toggles", message);
  }

  /** Plans one model request. It rejects with a `SpecplanError`, and never gives a partial plan. */
  async plan(step: Step<Attributes> = {}): Promise<Plan> {
    const [{ snapshot: release }, context, now] = [this.#store, readStep(step), this.now()];
    const toggles = this.#hasFunctions ? await this.#togglesFor(step, release) : undefined;
    const plan = await this.#maker.planned(toggles ? { ...release, toggles } : release, context, now);
    this.#shadow?.steps.offer({ release, context, now, toggles, plan });
    return plan;
  }

  /** Plans a step that is no real request, under any release. @internal */
  preview(release: PolicySnapshot, step: unknown, now: number): Promise<Plan> {
    return this.#maker.make(release, step, now);
  }

  /** Prepares a catalog that was parsed from JSON, unless the same JSON came before. @internal */
  prepareOnce(json: Catalog): PreparedCatalog {
    return this.#maker.prepareOnce(json);
  }

  async #togglesFor(step: Step, { policy, parts }: PolicySnapshot): Promise<ActiveToggles> {
    const fixed = parts.map((part) => withoutStale(part, policy));
    const all = this.#sources.map(async (source): Promise<Toggles> => {
      if (typeof source !== "function") return fixed.shift()!;
      let given: unknown;
      try {
        given = await source(step);
      } catch (cause) {
        throw new PolicyFailureError("toggles", `The toggles function threw: ${messageOf(cause)}`, { cause });
      }
      return acceptToggles(given, policy, "toggles function");
    });
    return mergeToggles(await Promise.all(all));
  }

  get #warnings(): Diagnostic[] {
    return uniqBy(
      this.#stores.flatMap(({ warnings }) => warnings),
      summarise,
    );
  }

  status(): PlannerStatus {
    const [{ snapshot: release, lastError }, warnings] = [this.#store, this.#warnings];
    const { revision, togglesRevision, toggles, policy } = release;
    const layers = policy.layers.map(({ name, documents }) => ({ name, files: documents.map(({ file }) => file) }));
    return { revision, rulesRevision: policy.revision, togglesRevision, layers, toggles, lastError, warnings };
  }

  /** How the shadow's plans differ from the real ones. It covers each step that was planned before it was called. */
  async shadowReport(): Promise<ShadowReport> {
    const [live, shadow] = [this.#store, this.#shadow];
    if (!shadow) return { revision: this.revision, shadowRevision: null, ...new Tally().report(), lastError: null };
    return { ...(await shadow.steps.report(live)), lastError: shadow.store.lastError };
  }

  /** @internal */
  get shadowError(): ReloadError | null | undefined {
    return this.#shadow?.store.lastError;
  }

  /** Reads the files again. A bad edit does not reject: it leaves the last good policy in force, and shows in `lastError`. */
  reload(): Promise<PlannerStatus> {
    for (const store of this.#stores) this.#reload(store);
    return Promise.resolve(this.status());
  }

  #reload(store: PolicyStore): void {
    const [{ snapshot: release, lastError: earlier }, warnings] = [store, this.#warnings];
    store.reload();
    const { lastError } = store;
    const isLive = store === this.#store;
    if (isLive && (this.revision !== release.revision || (earlier && !lastError)))
      this.#events.emit("reload", this.status());
    if (lastError) {
      const text = `The ${isLive ? "" : "shadow's "}last good ${lastError.failed.join(" and ")} stay in force. ${lastError.message}`;
      this.#alert(isLive ? "reloadError" : "shadowError", lastError, text);
    }
    for (const warning of differenceBy(this.#warnings, warnings, summarise))
      this.#alert("warning", warning, summarise(warning));
  }

  #alert<E extends keyof PlannerEvents>(event: E, detail: PlannerEvents[E], text: string): void {
    if (!this.#events.emit(event, detail)) process.emitWarning(text, "SpecplanWarning");
  }

  /** With no listener for `reloadError`, `shadowError` or `warning`, each is a process warning. */
  on<E extends keyof PlannerEvents>(event: E, listener: (detail: PlannerEvents[E]) => void): this {
    this.#events.on(event, listener);
    return this;
  }

  off<E extends keyof PlannerEvents>(event: E, listener: (detail: PlannerEvents[E]) => void): this {
    this.#events.off(event, listener);
    return this;
  }

  /** Stops watching and shadowing. The planner can still plan. */
  close(): Promise<void> {
    for (const stop of this.#stopWatching) stop();
    this.#shadow?.steps.close();
    return Promise.resolve();
  }
}

/**
 * Loads and checks a policy. It rejects with `invalid_policy`, which lists every problem.
 *
 * @example
 * const planner = await createPlanner({ rules: ["portable", "./policy"], toggles: "./toggles.json", watch: true });
 * const plan = await planner.plan({ provider: { api: "chat" }, mcp: { github } });
 */
export function createPlanner<Attributes extends object = object>(
  options: PlannerOptions<Attributes> = {},
): Promise<Planner<Attributes>> {
  return new Promise((resolve) => {
    const planner = new Planner<Attributes>(options as PlannerOptions);
    for (const warning of planner.status().warnings) process.emitWarning(summarise(warning), "SpecplanWarning");
    resolve(planner);
  });
}
