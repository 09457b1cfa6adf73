// Keeps the state in step with the server.
import type { Inspection, Policy, ShadowReport } from "./answers.js";
import { examplesFor, stepOf } from "./examples.js";
import { state, update, type Question, type State, type Trouble } from "./state.js";

const POLL_MS = 1_000;
const TYPING_MS = 250;
const PATIENCE_MS = 15_000;

class NoAnswer extends Error {
  constructor(readonly trouble: Trouble) {
    super(trouble.text);
  }
}

const down = (text: string): NoAnswer => new NoAnswer({ kind: "down", text });

function refusal(token: string): NoAnswer {
  return token === ""
    ? new NoAnswer({ kind: "noToken", text: "This server needs its token." })
    : new NoAnswer({ kind: "wrongToken", text: "That token is wrong: the server has refused it." });
}

/** A request that the server refuses as too large, or the like, gives `{ problem }`. */
async function request<T>(path: string, cancel: AbortSignal, body?: object): Promise<T> {
  const token = state.token.trim();
  if (/[^ -~]/.test(token)) throw refusal(token);
  const late = AbortSignal.timeout(PATIENCE_MS);
  let response: Response, text: string;
  try {
    response = await fetch(path, {
      method: body ? "POST" : "GET",
      headers: { "content-type": "application/json", ...(token !== "" && { authorization: `Bearer ${token}` }) },
      body: JSON.stringify(body),
      signal: AbortSignal.any([cancel, late]),
    });
    text = await response.text();
  } catch {
    throw down(
      late.aborted ? `The server gave no answer in ${PATIENCE_MS / 1_000} seconds.` : "The server cannot be reached.",
    );
  }
  if (response.status === 401) throw refusal(token);
  const answer = response.headers.get("content-type")?.includes("json")
    ? (JSON.parse(text) as T & { detail?: string })
    : undefined;
  if (answer && response.ok) return answer;
  if (answer && body && response.status < 500) return { problem: answer.detail } as T;
  throw down(`The server answers with the status ${response.status}. ${answer?.detail ?? ""}`.trim());
}

/** Runs one job at a time. A new one cancels the last, so a late answer never replaces a newer one. */
class Latest {
  #controller = new AbortController();

  /** @param settle Gives what changes in the state either way. It resolves to false if it was cancelled. */
  async run(
    delayMs: number,
    job: (cancel: AbortSignal) => Promise<Partial<State>>,
    settle: (trouble: Trouble | undefined) => Partial<State>,
  ): Promise<boolean> {
    this.#controller.abort();
    const { signal } = (this.#controller = new AbortController());
    await new Promise((resolve) => setTimeout(resolve, delayMs));
    if (signal.aborted) return false;
    const change = await job(signal).then(
      (result) => ({ ...result, ...settle(undefined) }),
      (error) => settle((error instanceof NoAnswer ? error : down("The server's answer cannot be read.")).trouble),
    );
    if (!signal.aborted) update(change);
    return !signal.aborted;
  }
}

function questionOf(now: State): Question {
  const { arguments: given, caller, history, asLoaded } = now.call;
  const call = { arguments: given, caller, asLoaded, calledTools: history.split(/[\s,]+/).filter(Boolean) };
  const { toggles, edits, tool, isCalling } = now;
  return { step: stepOf(now), toggles, edits, tool: tool || undefined, call: isCalling ? call : undefined };
}

const [plans, polls, reports] = [new Latest(), new Latest(), new Latest()];
/** All that the last plan was asked for with. */
let asked = "";

function basisOf({ policy }: State, question: Question): string {
  return JSON.stringify([question, policy?.revision, policy?.catalogsRevision, policy?.runOut]);
}

async function inspect(question: Question, cancel: AbortSignal): Promise<Partial<State>> {
  const answer = await request<Inspection>("inspect", cancel, question);
  // While the polls fail, nothing cancels a plan, and the trial may have been edited since.
  if (cancel.aborted || state.toggles !== question.toggles || state.edits.length > question.edits.length) return {};
  const made = { toggles: answer.trial?.text ?? question.toggles, edits: [] };
  const answered = { ...question, ...made };
  asked = basisOf(state, answered);
  return { ...made, shown: { question: answered, answer } };
}

/** Plans again once anything that the plan rests on has changed. */
export function replan(before: State): void {
  if (!state.policy || state.trouble) return;
  const question = questionOf(state);
  const basis = basisOf(state, question);
  if (basis === asked && !before.trouble) return;
  asked = basis;
  const isTyped = state.ownStep !== before.ownStep || state.toggles !== before.toggles || state.call !== before.call;
  void plans.run(
    isTyped ? TYPING_MS : 0,
    (cancel) => inspect(question, cancel),
    (planTrouble) => ({ planTrouble, isPlanning: false }),
  );
  update({ isPlanning: true });
}

const unlessSame = <T>(next: T, last: T): T => (JSON.stringify(next) === JSON.stringify(last) ? last : next);

async function readPolicy(cancel: AbortSignal): Promise<Partial<State>> {
  const slow = setTimeout(() => cancel.aborted || update({ isPollLate: true }), POLL_MS);
  const policy = await request<Policy>("v1/policy", cancel).finally(() => clearTimeout(slow));
  const titles = [...examplesFor(policy).keys()];
  const hasStep =
    state.example === "" ? state.ownStep !== "" || state.policy !== undefined : titles.includes(state.example);
  return { policy: unlessSame(policy, state.policy), ...(!hasStep && { example: titles[0] }) };
}

let isReporting = false;

/** A report waits for the shadow's backlog, so nothing waits for the report. */
async function readShadow(): Promise<void> {
  if (isReporting || state.trouble || !state.policy?.hasShadow) return;
  isReporting = true;
  const read = async (cancel: AbortSignal): Promise<Partial<State>> => ({
    shadow: unlessSame(await request<ShadowReport>("v1/shadow", cancel), state.shadow),
  });
  await reports.run(0, read, () => ({}));
  isReporting = false;
}

/** Follows the policy until it is called again. A token that was refused is not sent over and over. */
export async function follow(delayMs = 0): Promise<void> {
  while (await polls.run(delayMs, readPolicy, (trouble) => ({ trouble, isPollLate: false }))) {
    if (state.trouble && state.trouble.kind !== "down") return;
    void readShadow();
    if (state.planTrouble && !state.isPlanning) {
      asked = "";
      replan(state);
    }
    delayMs = POLL_MS;
  }
}

export function signIn(token: string): void {
  update({ token });
  void follow(TYPING_MS);
}

export function retry(): void {
  asked = "";
  update({ isPollLate: true });
  void follow();
}
