// Runs the turns of a policy test's conversation, and compares each call and result with what its turn expects.
import xor from "lodash/xor";
import { createPrivateStore } from "../../runtime/store/store";
import { parseDuration } from "../../util/duration";
import { SpecplanError } from "../../util/errors";
import { quote } from "../../util/text";
import { checkVerdict } from "./expected-calls";
import { explainResult, type ResultExplanation } from "./explain-result";
import { resultContains } from "./result-copies";
import { SimulatedConversation, type SimulationSettings } from "./simulation";
import type { PolicyTest } from "./test-files";
import type { TestFindings } from "./test-findings";
import type { CallTurn, Turn } from "./turns";
import { TypedHistory } from "./typed-history";

type LoadedPolicy = Pick<SimulationSettings, "snapshot" | "maker">;

/** Each way in which a result differs from what its turn expects. */
function resultMismatches(turn: CallTurn, { result, withheld }: ResultExplanation): string[] {
  const { resultHas = [], resultLacks = [] } = turn;
  return [
    ...(turn.withheld === !withheld ? [`the result ${withheld ? "not " : ""}to be withheld`] : []),
    ...resultHas.filter((text) => !resultContains(result, text)).map((text) => `the result to contain ${quote(text)}`),
    ...resultLacks
      .filter((text) => resultContains(result, text))
      .map((text) => `the result not to contain ${quote(text)}`),
  ];
}

class ConversationRun {
  /** Time passes only in a `wait` turn, so that a test gives the same outcome on a slow machine. */
  #time = Date.now();
  readonly #settings: SimulationSettings;
  #count = 0;
  #current!: { readonly conversation: SimulatedConversation; readonly typed: TypedHistory };

  constructor(
    policy: LoadedPolicy,
    private readonly findings: TestFindings,
  ) {
    this.#settings = { ...policy, store: createPrivateStore(), now: () => this.#time };
  }

  async start(step: unknown): Promise<void> {
    const { maker, snapshot } = this.#settings;
    const typed = new TypedHistory(await maker.make(snapshot, step, this.#time));
    const conversation = new SimulatedConversation(this.#settings, `test ${++this.#count}`, typed.stepWithKeys(step));
    this.findings.addNameProblems(typed);
    this.#current = { conversation, typed };
  }

  /** Resolves to false if the later turns would run on a history that the test does not mean. */
  async take(turn: Turn, number: number): Promise<boolean> {
    if ("name" in turn) return this.#call(turn, number);
    if ("user" in turn) await this.#current.conversation.addUserWords(turn.user);
    else if ("wait" in turn) this.#time += parseDuration(turn.wait)!;
    else await this.start(turn.step);
    return true;
  }

  async #call(turn: CallTurn, number: number): Promise<boolean> {
    const { findings } = this;
    const { conversation, typed } = this.#current;
    const label = `Turn ${number}, a call to ${turn.name}`;
    const calledTools = typed.keysOf(turn.calledTools ?? [], `calledTools of turn ${number}`);
    findings.addNameProblems(typed);
    const judged = await conversation.judge({ ...turn, calledTools });
    findings.addPlan(judged.plan);
    if (!checkVerdict(label, turn, judged.explanation, findings)) return false;

    const { verdict } = judged.explanation;
    if (verdict.decision !== "deny" && verdict.entry.kind === "search" && (turn.result ?? turn.error) !== undefined)
      findings.fail(`${label}: a search gives its own result, so the turn takes no "result" or "error".`);
    const mismatches: string[] = [];
    const explanations = [judged.explanation.text];
    if (turn.expect === "allow" || (turn.expect === "ask" && turn.approved)) {
      const explained = explainResult(await judged.run({ result: turn.result, error: turn.error }), judged.plan);
      findings.addSteps(explained.steps);
      mismatches.push(...resultMismatches(turn, explained));
      explanations.push(explained.text);
    }
    if (turn.labels) {
      const labels = (await conversation.labels()).map(({ name }) => name).sort();
      if (xor(labels, turn.labels).length > 0)
        mismatches.push(`the labels ${quote(turn.labels)}, but the conversation has ${quote(labels)}`);
    }
    if (mismatches.length > 0)
      findings.fail(`${label}: expected ${mismatches.join(", and ")}.`, explanations.join("\n"));
    return true;
  }
}

export async function runConversation(test: PolicyTest, policy: LoadedPolicy, findings: TestFindings): Promise<void> {
  const run = new ConversationRun(policy, findings);
  await run.start(test.step);
  for (const [index, turn] of test.conversation.entries()) {
    try {
      if (!(await run.take(turn, index + 1))) return;
    } catch (error) {
      if (!(error instanceof SpecplanError)) throw error;
      return findings.fail(`Turn ${index + 1} failed with ${error.code}.`, error.message);
    }
  }
}
