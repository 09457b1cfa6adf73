import type { Logger } from "pino";
import { Counter, Gauge, Histogram, Registry } from "prom-client";
import { summarise } from "../common/diagnostics";
import { printable } from "../common/text";
import type { Verdict } from "../plan/authorize";
import type { Plan } from "../plan/plan";
import type { Planner } from "../plan/planner";
import type { Call } from "../plan/resolve";
import { problemOf } from "./problems";
import type { Watched } from "./watched";

const MOST_LOGGED_DENIES = 200;

/** The decision log and the metrics. Neither holds anything of a step but the names of its tools, nor any argument. */
export class Telemetry {
  readonly registry = new Registry();
  readonly #plans = this.#counter("specplan_plans_total", 'Plans, by outcome: "ok" or the error\'s code.', "outcome");
  readonly #denies = this.#counter("specplan_denied_tools_total", "Tools denied, by rule.", "rule");
  readonly #calls = this.#counter(
    "specplan_calls_total",
    'Calls, by outcome: "allow", "ask" or the denial\'s code.',
    "outcome",
  );
  readonly #reloads = this.#counter("specplan_reloads_total", 'Reloads, by result: "ok" or "error".', "result");
  readonly #duration = new Histogram({
    name: "specplan_plan_duration_seconds",
    help: "Time to make a plan.",
    buckets: [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5],
    registers: [this.registry],
  });

  /** @param files Beside the policy's, by what the log and the metrics call them. */
  constructor(
    planner: Planner,
    readonly log: Logger,
    files: Readonly<Record<string, Watched<unknown>>>,
  ) {
    const registers = [this.registry];
    new Gauge({
      name: "specplan_policy_info",
      help: "The revisions in force.",
      labelNames: ["revision", "toggles_revision"],
      registers,
      collect() {
        const { revision, togglesRevision } = planner.status();
        this.reset();
        this.set({ revision, toggles_revision: togglesRevision }, 1);
      },
    });
    new Gauge({
      name: "specplan_policy_stale",
      help: "1 while files are bad and their last good version is in force.",
      labelNames: ["part"],
      registers,
      collect() {
        for (const part of ["rules", "toggles"] as const)
          this.set({ part }, Number(planner.status().lastError?.failed.includes(part) ?? false));
        for (const [part, { lastError }] of Object.entries(files)) this.set({ part }, Number(lastError !== null));
      },
    });
    for (const result of ["ok", "error"]) this.#reloads.inc({ result }, 0);

    planner.on("reload", ({ revision, togglesRevision, lastError }) => {
      if (!lastError) this.#reloads.inc({ result: "ok" });
      log.info({ revision, togglesRevision }, "policy reloaded");
    });
    planner.on("reloadError", ({ failed, diagnostics }) => this.#reloadFailed(failed, diagnostics.map(summarise)));
    for (const [part, each] of Object.entries(files))
      each.onReload((error) => (error === null ? log.info(`${part} reloaded`) : this.#reloadFailed([part], [error])));
  }

  #counter(name: string, help: string, label: string): Counter {
    return new Counter({ name, help, labelNames: [label], registers: [this.registry] });
  }

  #reloadFailed(failed: readonly string[], problems: readonly string[]): void {
    this.#reloads.inc({ result: "error" });
    this.log.error(
      { failed, problems: problems.slice(0, 20).map(printable) },
      "reload failed; the last good version stays in force",
    );
  }

  planned(route: string, { revision, entries, warnings }: Plan, ms: number): void {
    const counts = {
      offered: entries.length,
      listed: 0,
      searchable: 0,
      nested: 0,
      denied: 0,
      warnings: warnings.length,
    };
    const denies: { tool: string; rule: string }[] = [];
    const byRule = new Map<string, number>();
    for (const { listed, searchable, nestedAs, denied, key, reason } of entries) {
      counts.listed += Number(listed);
      counts.searchable += Number(searchable);
      counts.nested += Number(nestedAs !== null);
      if (!denied) continue;
      if (counts.denied++ < MOST_LOGGED_DENIES) denies.push({ tool: printable(key), rule: printable(reason.rule) });
      byRule.set(reason.rule, (byRule.get(reason.rule) ?? 0) + 1);
    }
    for (const [rule, count] of byRule) this.#denies.inc({ rule: printable(rule) }, count);
    this.#plans.inc({ outcome: "ok" });
    this.#duration.observe(ms / 1000);
    this.log.info({ route, revision, counts, denies, ms: Math.round(ms * 100) / 100 }, "plan");
  }

  /** A message may quote an argument, so it is not logged. Nor is a name that is no tool's. */
  decided(revision: string, { name, caller = "model" }: Call, verdict: Verdict, more: object = {}): void {
    const { decision, reason } = verdict;
    const code = decision === "deny" ? verdict.code : undefined;
    const tool = code === "unknown" ? undefined : printable(decision === "deny" ? name : verdict.entry.key);
    this.#calls.inc({ outcome: code ?? decision });
    this.log.info({ revision, tool, caller, decision, code, rule: reason && printable(reason.rule), ...more }, "call");
  }

  /** An error's message may quote the step, so only its code is logged. */
  planFailed(route: string, revision: string, error: unknown): void {
    const { code, rule } = problemOf(error);
    this.#plans.inc({ outcome: code });
    this.log.warn(
      { route, revision, code, rule: typeof rule === "string" ? printable(rule) : undefined },
      "plan failed",
    );
  }
}
