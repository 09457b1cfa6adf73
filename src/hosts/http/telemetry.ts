import mapValues from "lodash/mapValues";
import type { Logger } from "pino";
import { summarise, type Diagnostic } from "../../util/diagnostics";
import { printable } from "../../util/text";
import type { Verdict } from "../../core/plan/authorize";
import type { Plan } from "../../runtime/planner/plan";
import type { Planner } from "../../runtime/planner/planner";
import type { Call, RefusalCode } from "../../core/plan/resolve";
import type { Reason } from "../../core/policy/terms";
import type { Log } from "./log";
import { Metrics } from "./metrics";
import { problemOf } from "./problems";
import type { Watched } from "../../runtime/planner/load/watched";

const MOST_LOGGED_TOOLS = 200;
const MOST_LOGGED_PROBLEMS = 20;

/** What a line of the log says of the request that it belongs to. */
export interface Origin {
  readonly requestId: string | undefined;
  readonly route?: string;
}

/** A verdict, or the gate's own refusal. */
export type Decision = Verdict | { readonly decision: "deny"; readonly code: RefusalCode; readonly reason?: Reason };

/** The decision log and the metrics. Neither holds anything of a step but the names of its tools, nor any argument. */
export class Telemetry {
  readonly log: Logger;
  readonly metrics: Metrics;

  /** @param files Beside the policy's, by what the log and the metrics call them. */
  constructor(
    private readonly planner: Planner,
    lines: Log,
    files: Readonly<Record<string, Watched<unknown>>>,
  ) {
    const [log, metrics] = [(this.log = lines.logger), (this.metrics = new Metrics(planner, files))];
    lines.onLoss = () => metrics.lostLines.inc();
    planner.on("reload", ({ revision, togglesRevision, lastError }) => {
      if (!lastError) metrics.reloads.inc({ result: "ok" });
      log.info({ revision, togglesRevision }, "policy reloaded");
    });
    planner.on("reloadError", ({ failed, diagnostics }) => this.#reloadFailed(failed, diagnostics.map(summarise)));
    planner.on("shadowError", ({ diagnostics }) => this.#reloadFailed(["shadow"], diagnostics.map(summarise)));
    planner.on("warning", this.#warn);
    planner.on("shadowStep", ({ outcome, news }) => {
      metrics.shadow.inc({ outcome });
      const rows = news.slice(0, MOST_LOGGED_TOOLS).map((row) => mapValues(row, (text) => text && printable(text)));
      if (rows.length > 0) log.info({ news: rows }, "the shadow differs");
    });
    for (const [part, each] of Object.entries(files))
      each.onReload((error) => (error === null ? log.info(`${part} reloaded`) : this.#reloadFailed([part], [error])));
  }

  /** @param url Where it listens, if it does. That is the log's first line. */
  started(url?: string): void {
    if (url) this.log.info({ url, revision: this.planner.revision }, `listening on ${url}`);
    this.planner.status().warnings.forEach(this.#warn);
  }

  readonly #warn = (warning: Diagnostic): void => this.log.warn({ code: warning.code }, summarise(warning));

  #reloadFailed(failed: readonly string[], problems: readonly string[]): void {
    this.metrics.reloads.inc({ result: "error" });
    this.log.error(
      { failed, problems: problems.slice(0, MOST_LOGGED_PROBLEMS).map(printable) },
      "reload failed; the last good version stays in force",
    );
  }

  planned(origin: Origin, { revision, scoped, entries, warnings }: Plan, ms: number): void {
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
      if (counts.denied++ < MOST_LOGGED_TOOLS) denies.push({ tool: printable(key), rule: printable(reason.rule) });
      byRule.set(reason.rule, (byRule.get(reason.rule) ?? 0) + 1);
    }
    for (const [rule, count] of byRule) this.metrics.denies.inc({ rule: printable(rule) }, count);
    this.metrics.plans.inc({ outcome: "ok" });
    this.metrics.duration.observe(ms / 1000);
    const names = scoped.length > 0 ? scoped.map(printable) : undefined;
    this.log.info({ ...origin, revision, scoped: names, counts, denies, ms: Math.round(ms * 100) / 100 }, "plan");
  }

  /** A message may quote an argument, so it is not logged. Nor is a name that is no tool's. */
  decided(origin: Origin, revision: string, { name, caller = "model" }: Call, verdict: Decision, more = {}): void {
    const { decision } = verdict;
    const code = decision === "deny" ? verdict.code : undefined;
    const tool = code === "unknown" ? undefined : printable(decision === "deny" ? name : verdict.entry.key);
    const rule = verdict.reason && printable(verdict.reason.rule);
    this.metrics.calls.inc({ outcome: code ?? decision });
    if (rule !== undefined) this.metrics.rulings.inc({ decision, rule });
    this.log.info({ ...origin, revision, tool, caller, decision, code, rule, ...more }, "call");
  }

  /** An error's message may quote the step, so only its code is logged. */
  planFailed(origin: Origin, revision: string, error: unknown): void {
    const { code, rule } = problemOf(error);
    this.metrics.plans.inc({ outcome: code });
    this.log.warn(
      { ...origin, revision, code, rule: typeof rule === "string" ? printable(rule) : undefined },
      "plan failed",
    );
  }
}
