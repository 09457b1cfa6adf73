import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { prepareCatalog } from "specplan";

export const quantile = (values, share) => values.toSorted((a, b) => a - b)[Math.floor((values.length - 1) * share)];

/** The median milliseconds of each job. The jobs take turns, so that drift in the machine touches them alike. */
export async function sideBySide(jobs, { rounds = 60, warmUp = 30 } = {}) {
  const times = jobs.map(() => []);
  for (let turn = 0; turn < warmUp + rounds; turn++) {
    for (const [index, job] of jobs.entries()) {
      const start = performance.now();
      await job(turn);
      if (turn >= warmUp) times[index].push(performance.now() - start);
    }
  }
  return times.map((each) => quantile(each, 0.5));
}

export async function repeat(times, job) {
  for (let turn = 0; turn < times; turn++) await job(turn);
}

/** How many short jobs are timed together, and the time of one in each such batch. */
export const BATCH = 100;
export const each = (times) => times.map((time) => `${((1000 * time) / BATCH).toFixed(0)} µs`).join(" / ");

export function heapUsed() {
  globalThis.gc();
  globalThis.gc();
  return process.memoryUsage().heapUsed;
}

export const prepared = (mcp) =>
  Object.fromEntries(Object.entries(mcp).map(([name, server]) => [name, prepareCatalog(server)]));
export const ms = (value) => `${value.toFixed(value < 1 ? 2 : value < 100 ? 1 : 0)} ms`;
export const mb = (value) => `${(value / 1e6).toFixed(1)} MB`;

/** Prints one row. `target` is `{ most }` or `{ least }`. */
export function report(work, measured, ratio, { most, least } = {}) {
  const target = most ? `≤ ${most}` : least ? `≥ ${least}` : "none";
  const verdict = !most && !least ? "" : (most ? ratio <= most : ratio >= least) ? "met" : "**missed**";
  console.log(`| ${work} | ${measured} | ${ratio.toFixed(ratio < 10 ? 2 : 0)} | ${target} | ${verdict} |`);
}

const folder = mkdtempSync(join(tmpdir(), "specplan-bench-"));
process.on("exit", () => rmSync(folder, { recursive: true }));

// The programs that the benchmark starts must not use the user's own store.
process.env.XDG_STATE_HOME = join(folder, "state");
delete process.env.SPECPLAN_STORE;

export const newFolder = () => mkdtempSync(join(folder, "folder-"));

export function saved(name, value) {
  writeFileSync(join(folder, name), JSON.stringify(value));
  return join(folder, name);
}
