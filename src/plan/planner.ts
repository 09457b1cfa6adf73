import { EventEmitter } from "node:events";
import type { Diagnostic } from "../common/diagnostics";
import { checkOptions, InvalidPolicyError, messageOf, PolicyFailureError } from "../common/errors";
import { deepFreeze, toArray } from "../common/json";
import { BOOLEAN, closed, unlessFunction, validator } from "../common/validate";
import { inlineLayer } from "../policy/layers";
import { PolicyStore, type Release } from "../policy/store";
import { acceptToggles, mergeToggles, withoutStale, type ActiveToggles, type Toggles } from "../policy/toggles";
import { watchChanges } from "../policy/watch";
import type { PreparedCatalog } from "../step/catalog";
import { readStep } from "../step/context";
import type { Catalog, Step } from "../step/types";
import { PlanMaker } from "./make-plan";
import type { Plan } from "./plan";
import type { Ranker } from "./search";

/** Gives the toggles for one step, as from a flag service or a tenant's row. If it throws, the plan fails. */
export type TogglesFunction<Attributes extends object = object> = (
  step: Step<Attributes>,
) => Toggles | Promise<Toggles>;

/** A file's path, the toggles themselves, or a function. */
export type TogglesSource<Attributes extends object = object> = string | Toggles | TogglesFunction<Attributes>;

/** A shipped pack's name, a pack's folder, a rule file's path, or an object with what such files hold. */
export type LayerSource = string | object;

export interface PlannerOptions<Attributes extends object = object> {
  /** Layers, left to right. The default is `codex-0.163`. */
  readonly rules?: LayerSource | readonly LayerSource[];
  /** In a list, later toggles win and `deny` and `ask` add up. */
  readonly toggles?: TogglesSource<Attributes> | readonly TogglesSource<Attributes>[];
  /** Ranks in place of BM25, for `plan.find` and `plan.answerFind`. It sees searchable tools only. */
  readonly search?: Ranker;
  /** Reload when a file changes. */
  readonly watch?: boolean;
  /** False runs json-rules-engine for every tool in every phase. The plans are the same, and far slower. */
  readonly cache?: boolean;
}

export interface ReloadError {
  readonly code: "invalid_policy";
  readonly message: string;
  /** What could not be loaded, and so keeps its last good version. */
  readonly failed: readonly ("rules" | "toggles")[];
  readonly diagnostics: readonly Diagnostic[];
}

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
}

export interface PlannerEvents {
  /** Another revision is in force, or the files are good again. */
  reload: PlannerStatus;
  reloadError: ReloadError;
}

const SOURCE_TYPES = { type: ["string", "object", "array"], items: { type: ["string", "object"] } };
const validateOptions = validator(
  closed({ rules: SOURCE_TYPES, toggles: {}, search: {}, watch: BOOLEAN, cache: BOOLEAN }),
);

/** @typeParam Attributes The type of its steps' `attributes`. */
export class Planner<Attributes extends object = object> {
  readonly #events = new EventEmitter();
  readonly #sources: readonly TogglesSource[];
  readonly #store: PolicyStore;
  readonly #maker: PlanMaker;
  readonly #stopWatching: (() => void) | undefined;
  #lastError: ReloadError | null = null;

  /** @internal */
  constructor(options: PlannerOptions) {
    checkOptions(validateOptions(options));
    checkOptions(unlessFunction(["search"], options.search));
    this.#sources = [...toArray(options.toggles)];
    this.#store = new PolicyStore(
      toArray<LayerSource>(options.rules).map((layer, index) =>
        typeof layer === "string" ? layer : inlineLayer(layer, `rules[${index}]`),
      ),
      this.#sources.filter((source) => typeof source !== "function"),
    );
    this.#maker = new PlanMaker(options.cache, options.search);
    // The schemas of steps and catalogs are compiled on first use, and no request should have to wait for that.
    readStep({ mcp: { server: [] } });
    this.#stopWatching = options.watch
      ? watchChanges(
          () => this.#store.changes(),
          () => this.#reload(),
        )
      : undefined;
  }

  /** The revision in force. */
  get revision(): string {
    return this.#store.release.revision;
  }

  /** @internal */
  get release(): Release {
    return this.#store.release;
  }

  /** While it is the same object, a step gets the same plan. Undefined where a toggles function has a say. @internal */
  get basis(): object | undefined {
    const { release } = this.#store;
    return release.parts.length === this.#sources.length ? release : undefined;
  }

  /** Plans one model request. It rejects with a `SpecplanError`, and never gives a partial plan. */
  plan(step: Step<Attributes> = {}): Promise<Plan> {
    const { release } = this.#store;
    return this.#maker.make(release, step, this.basis ? undefined : () => this.#togglesFor(step, release));
  }

  /** Plans a step as if another release were in force. @internal */
  preview(release: Release, step: unknown): Promise<Plan> {
    return this.#maker.make(release, step);
  }

  /** Prepares a catalog that was parsed from JSON, unless the same JSON came before. @internal */
  prepareOnce(json: Catalog): PreparedCatalog {
    return this.#maker.prepareOnce(json);
  }

  async #togglesFor(step: Step, { policy, parts }: Release): Promise<ActiveToggles> {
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

  status(): PlannerStatus {
    const { revision, togglesRevision, toggles, policy } = this.#store.release;
    const layers = policy.layers.map(({ name, documents }) => ({ name, files: documents.map(({ file }) => file) }));
    return { revision, rulesRevision: policy.revision, togglesRevision, layers, toggles, lastError: this.#lastError };
  }

  /** Reads the files again. A bad edit does not reject: it leaves the last good policy in force, and shows in `lastError`. */
  reload(): Promise<PlannerStatus> {
    this.#reload();
    return Promise.resolve(this.status());
  }

  #reload(): void {
    const [revision, hadError] = [this.revision, this.#lastError !== null];
    const faults = this.#store.reload();
    const failed = (["rules", "toggles"] as const).filter((part) => faults[part].length > 0);
    const { message, diagnostics } = new InvalidPolicyError([...faults.rules, ...faults.toggles]);
    this.#lastError = failed.length > 0 ? deepFreeze({ code: "invalid_policy", message, failed, diagnostics }) : null;

    if (this.revision !== revision || (hadError && !this.#lastError)) this.#events.emit("reload", this.status());
    if (this.#lastError && !this.#events.emit("reloadError", this.#lastError)) {
      process.emitWarning(`The last good ${failed.join(" and ")} stay in force. ${message}`, "SpecplanWarning");
    }
  }

  /** With no listener for `reloadError`, a failed reload is a process warning. */
  on<E extends keyof PlannerEvents>(event: E, listener: (detail: PlannerEvents[E]) => void): this {
    this.#events.on(event, listener);
    return this;
  }

  off<E extends keyof PlannerEvents>(event: E, listener: (detail: PlannerEvents[E]) => void): this {
    this.#events.off(event, listener);
    return this;
  }

  /** Stops watching. The planner can still plan. */
  close(): Promise<void> {
    this.#stopWatching?.();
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
  return new Promise((resolve) => resolve(new Planner<Attributes>(options as PlannerOptions)));
}
