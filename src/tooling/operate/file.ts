// One change to a toggles file: under a lock, validated, recorded, and written in one step.
import { existsSync, rmSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { setTimeout } from "node:timers/promises";
import attempt from "lodash/attempt";
import isError from "lodash/isError";
import random from "lodash/random";
import { lock } from "proper-lockfile";
import writeFileAtomic from "write-file-atomic";
import type { Diagnostic } from "../../util/diagnostics";
import { Document } from "../../util/document";
import { InvalidPolicyError, SpecplanError } from "../../util/errors";
import { causeOf } from "../../util/io/files";
import { quote } from "../../util/text";
import type { Policy } from "../../core/policy/model";
import { Sources } from "../../runtime/planner/load/sources";
import { diagnoseToggles } from "../../core/policy/toggles/checks";
import { journalPathOf, realPathOf } from "../../runtime/planner/load/recreated-toggles";
import { applyEdits, changesBetween, isAlwaysSafe, type Change, type Edit } from "../../runtime/planner/toggle-edits";
import { currentUser, JOURNAL_VERSION, journalText, readJournal, type Journal, type Revisions } from "./journal";

/** A lock left by a process that was killed goes stale after ten seconds, so waiting lasts longer than that. */
const LOCK_WAIT_MS = 20_000;

export interface Request {
  readonly action: string;
  readonly reason: string | undefined;
  /** Without one, names cannot be checked. */
  readonly policy: Policy | undefined;
  readonly dryRun: boolean;
  /** It is called under the lock, with the journal or the reason why that does not load. */
  editsFor(
    before: Document,
    journal: Journal | Error | undefined,
  ): { readonly edits: readonly Edit[]; readonly undoes?: number };
  revisionsOf(toggles: unknown): Revisions;
}

export interface EditResult {
  readonly before: Document;
  readonly after: Document;
  readonly edits: readonly Edit[];
  readonly changes: readonly Change[];
  readonly undoes: number | undefined;
  /** Where the file came from, if there was none. */
  readonly madeFrom: "nothing" | "journal" | undefined;
  /** Problems that the file had already, and still has. */
  readonly remaining: readonly Diagnostic[];
  /** Why the change is not in the journal. The kill switch does not wait for a journal to be mended. */
  readonly unrecorded?: Error;
}

/** An edit that is always safe may go ahead in a file with other faults. No edit may add one. */
function edited(file: string, journal: Journal | Error | undefined, request: Request): EditResult {
  const isMissing = !existsSync(file);
  if (isMissing && isError(journal)) throw journal;
  const madeFrom = !isMissing ? undefined : journal ? "journal" : "nothing";
  const before = isMissing
    ? new Document(file, (journal as Journal | undefined)?.text ?? "{\n}\n")
    : new Sources().read(file, file, false);
  const { edits, undoes } = request.editsFor(before, journal);
  const after = applyEdits(before, edits);
  const known = new Set(diagnoseToggles(before, request.policy).map(({ message }) => message));
  const remaining = diagnoseToggles(after, request.policy);
  const mayStay = edits.every(isAlwaysSafe);
  if (
    remaining.some(
      ({ code, message }) => !mayStay || !known.has(message) || code === "newer_format" || code === "duplicate_key",
    )
  )
    throw new InvalidPolicyError(remaining);
  return { before, after, edits, changes: changesBetween(before.value, after.value), undoes, madeFrom, remaining };
}

function withEntry(journal: Journal | undefined, result: EditResult, request: Request): Journal {
  const { before, after, changes, undoes, madeFrom } = result;
  const { entries = [], madeAt } = journal ?? {};
  const time = new Date().toISOString();
  const entry = {
    id: (entries.at(-1)?.id ?? 0) + 1,
    time,
    user: currentUser(),
    action: request.action,
    reason: request.reason,
    before: request.revisionsOf(before.value),
    after: request.revisionsOf(after.value),
    changes,
    undoes,
  };
  return {
    formatVersion: JOURNAL_VERSION,
    madeAt: madeFrom ? time : madeAt,
    text: after.text,
    entries: [...entries, entry],
  };
}

/** The journal goes first, so that a service which sees a new file knows that it is one. */
async function save(
  file: string,
  journal: Journal | Error | undefined,
  result: EditResult,
  request: Request,
): Promise<void> {
  const [real, path] = [realPathOf(file), journalPathOf(file)];
  if (isError(journal)) return writeFileAtomic(real, result.after.text);
  // It holds a copy of the file, so it has the same readers.
  const { mode } = statSync(real, { throwIfNoEntry: false }) ?? {};
  await writeFileAtomic(path, journalText(withEntry(journal, result, request)), { mode });
  try {
    await writeFileAtomic(real, result.after.text);
  } catch (error) {
    if (journal) await writeFileAtomic(path, journalText(journal));
    else rmSync(path);
    throw error;
  }
}

/** Only another editor's lock is worth waiting for. The library's own retries would wait out any error. */
async function lockOn(path: string): Promise<() => Promise<void>> {
  for (const start = Date.now(); ; await setTimeout(random(20, 60))) {
    try {
      return await lock(path, { realpath: false });
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "ELOCKED")
        throw new SpecplanError("invalid_call", `Cannot write in ${quote(dirname(path))}: ${causeOf(error)}.`);
      if (Date.now() - start > LOCK_WAIT_MS) throw error;
    }
  }
}

/** A file that has gone missing is first made again from its journal. */
export async function editToggles(file: string, request: Request): Promise<EditResult> {
  const release = request.dryRun ? undefined : await lockOn(realPathOf(file));
  try {
    const journal = attempt(readJournal, file);
    const result = edited(file, journal, request);
    const isNews = result.after !== result.before || result.madeFrom !== undefined || result.undoes !== undefined;
    if (request.dryRun || !isNews) return result;
    await save(file, journal, result, request);
    return isError(journal) ? { ...result, unrecorded: journal } : result;
  } finally {
    await release?.();
  }
}
