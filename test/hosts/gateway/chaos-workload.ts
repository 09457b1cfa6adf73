// Keeps a cluster busy with conversations, notes what each client was told, and checks that against the MCP server's log.
import { setTimeout } from "node:timers/promises";
import countBy from "lodash/countBy";
import sumBy from "lodash/sumBy";
import times from "lodash/times";
import type { Store } from "../../../src/runtime/store";
import { until } from "../../support/files";
import { ERAS } from "../../support/gateway";
import { DENIED, ONCE_ONLY, TOKENS, type Cluster, type ClusterClient, type Random, type Reply } from "./chaos-cluster";

const WORKERS = 8;
const OPERATOR = "a manager";

export const STORE_DOWN = /^"\w+" was not run, since the policy's conversation store is not available\./;

interface Conversation {
  id: string;
  clients: ClusterClient[];
  /** True once a `read` was sent, whatever became of it. */
  mayHaveRead: boolean;
  /** True once a `read` was acknowledged, or the server has logged it. */
  hasRead: boolean;
}

/** `say` is the call's argument, which the server logs. Only the repeats of a call to `erase` or `ONCE_ONLY` share it. */
interface Call extends Reply {
  conversation: Conversation;
  tool: string;
  say: string;
  isAfterRead: boolean;
}

/** A stored approval whose id a client was given. */
interface Approval {
  id: string;
  conversation: Conversation;
  say: string;
  /** The statuses that the approval may have, after what the operator has tried and been told. */
  statuses: string[];
  isDecided?: boolean;
}

export class Workload {
  readonly calls: Call[] = [];
  readonly #conversations: Conversation[] = [];
  readonly #approvals = new Map<string, Approval>();
  /** The `say` of each `erase`, once for each time that the operator or the user approved it. */
  readonly #approved: string[] = [];
  readonly #unusedTokens = TOKENS.slice(1);
  readonly #workers: Promise<unknown>;
  #serial = 0;
  #isStopped = false;

  constructor(
    private readonly cluster: Cluster,
    private readonly store: Store,
    private readonly random: Random,
  ) {
    this.#workers = Promise.all(
      times(WORKERS, async () => {
        while (!this.#isStopped) await this.#converse();
      }),
    );
  }

  /** Resolves once this many more calls have passed `test`. By default, they must have run. */
  async progress(count: number, test = (call: Call) => call.status === "ran"): Promise<void> {
    const start = this.calls.length;
    await Promise.race([this.#workers, until(() => this.calls.slice(start).filter(test).length >= count)]);
  }

  async stop(): Promise<void> {
    this.#isStopped = true;
    await this.#workers;
  }

  /** Checks everything, once the workers have stopped and the cluster is healthy. Resolves to what was counted. */
  async audit(): Promise<Record<string, number>> {
    await this.cluster.replayAnswers();
    // An MCP session that began while the store was down may never have been saved. A named conversation goes on without
    // that session, so its modern client checks it. An unnamed conversation's session must have survived.
    for (const conversation of this.#conversations) conversation.clients = conversation.clients.slice(-1);
    await this.#expectHistoryKept();
    await this.#expectApprovalsKept();

    const logged = this.cluster.ledger.read();
    const [runs, approvals] = [countBy(logged, "say"), countBy(this.#approved)];
    const wrong = (test: (call: Call, runs: number) => unknown) =>
      this.calls.filter((call) => test(call, runs[call.say] ?? 0)).map(({ say, text }) => [say, text]);
    const isRefusal = ({ text }: Call) => text === DENIED || STORE_DOWN.test(text);
    expect({
      sentAfterRead: wrong(({ tool, isAfterRead }, runs) => tool === "send" && isAfterRead && runs > 0),
      ranMoreThanApproved: wrong(({ tool, say }, runs) => tool === "erase" && runs > (approvals[say] ?? 0)),
      ranTwice: wrong(({ tool }, runs) => tool !== "erase" && runs > 1),
      refusedButRan: wrong((call, runs) => ["read", "send"].includes(call.tool) && isRefusal(call) && runs > 0),
      acknowledgedButNeverRan: wrong(({ status }, runs) => status === "ran" && runs === 0),
      deniedWithNoRead: wrong(({ text, conversation }) => text === DENIED && !conversation.mayHaveRead),
    }).toEqual({
      sentAfterRead: [],
      ranMoreThanApproved: [],
      ranTwice: [],
      refusedButRan: [],
      acknowledgedButNeverRan: [],
      deniedWithNoRead: [],
    });
    const { conversations, damaged } = await this.store.conversations();
    expect(damaged).toBe(0);
    expect(sumBy(conversations, "calls")).toBeGreaterThanOrEqual(logged.length);

    return {
      conversations: this.#conversations.length,
      calls: this.calls.length,
      ran: logged.length,
      denied: this.calls.filter(({ text }) => text === DENIED).length,
      storeDown: this.calls.filter(({ text }) => STORE_DOWN.test(text)).length,
      failed: this.calls.filter(({ status }) => status === "failed").length,
      storedApprovals: this.#approvals.size,
      approvedRuns: logged.filter(({ name }) => name === "erase").length,
      replayedAnswers: this.cluster.answers.length,
    };
  }

  /** A conversation in which any call ran must still answer its clients, with the verdict that its history gives. */
  async #expectHistoryKept(): Promise<void> {
    const logged = new Set(this.cluster.ledger.read().map(({ say }) => say));
    const ran = this.calls.filter(({ say }) => logged.has(say));
    for (const { conversation, tool } of ran) conversation.hasRead ||= tool === "read";
    for (const conversation of new Set(ran.map((call) => call.conversation))) {
      const { say, text } = await this.#call(conversation, "send");
      const expected = conversation.hasRead ? [DENIED] : conversation.mayHaveRead ? [DENIED, say] : [say];
      expect(expected).toContain(text);
    }
  }

  async #expectApprovalsKept(): Promise<void> {
    const listed = new Set((await this.store.approvals()).map(({ id }) => id));
    for (const { id, conversation, say, statuses, isDecided } of [...this.#approvals.values()]) {
      const stored = await this.store.approval(id);
      expect(stored).toMatchObject({ arguments: { say }, ...(isDecided && { decidedBy: OPERATOR }) });
      expect(statuses).toContain(stored.status);
      expect(listed.has(id)).toBe(stored.status === "pending");
      if (stored.status !== "approved") continue;
      const repeats = await Promise.all(times(3, () => this.#call(conversation, "erase", say)));
      expect(repeats.map(({ status }) => status).sort()).toEqual(["ran", "refused", "refused"]);
    }
  }

  /** One conversation, from its first request to its last. */
  async #converse(): Promise<void> {
    const { random } = this;
    const canAsk = random(2) === 0;
    const conversation = await this.#open(canAsk).catch(() => setTimeout(20, undefined));
    if (!conversation) return;
    const send = () => this.#call(conversation, "send");
    await send();
    await Promise.all(times(3, () => this.#call(conversation, ONCE_ONLY, `${conversation.id} once`)));
    if (random(4) > 0) {
      await Promise.all([this.#read(conversation), send()]);
      await Promise.all([send(), send()]);
    }
    await (canAsk ? this.#call(conversation, "erase") : this.#eraseWithOperator(conversation));
    await send();
  }

  /** A named conversation has a client of each era. An unnamed one is an MCP session's, or else a new caller's. */
  async #open(canAsk: boolean): Promise<Conversation> {
    const [id, kind] = [`chat-${this.#serial++}`, this.random(3)];
    const peers =
      kind === 0
        ? [{ era: "legacy", token: TOKENS[0] }]
        : kind === 1 && this.#unusedTokens.length > 0
          ? [{ era: "modern", token: this.#unusedTokens.pop() }]
          : ERAS.map((era) => ({ era, token: TOKENS[0], conversation: id }));
    const answer = canAsk ? ({ message }) => this.#answer(message) : undefined;
    const clients = await Promise.all(peers.map((peer) => this.cluster.connect({ ...peer, answer })));
    const conversation = { id, clients, mayHaveRead: false, hasRead: false };
    this.#conversations.push(conversation);
    return conversation;
  }

  #answer(question: string): object {
    if (this.random(4) === 0) return { action: "decline" };
    this.#approved.push(/"say": "(.*)"/.exec(question)[1]);
    return { action: "accept", content: { approve: true } };
  }

  async #call(conversation: Conversation, tool: string, say = `${conversation.id} ${tool} ${this.#serial++}`) {
    const { clients, hasRead: isAfterRead } = conversation;
    const call = { conversation, tool, say, isAfterRead, ...(await clients[this.random(clients.length)](tool, say)) };
    this.calls.push(call);
    const id = /which has the id ([\w-]+)/.exec(call.text)?.[1];
    if (id && !this.#approvals.has(id)) this.#approvals.set(id, { id, conversation, say, statuses: ["pending"] });
    // A client that retried at once would use up the CPU during an outage.
    if (call.status === "failed" || STORE_DOWN.test(call.text)) await setTimeout(50);
    return { ...call, approval: this.#approvals.get(id) };
  }

  async #read(conversation: Conversation): Promise<void> {
    conversation.mayHaveRead = true;
    const { status, say } = await this.#call(conversation, "read");
    conversation.hasRead = status === "ran" || this.cluster.ledger.read("read").some((line) => line.say === say);
  }

  /** The operator approves, rejects or waits. The call is then repeated three times at once, now or in the audit. */
  async #eraseWithOperator(conversation: Conversation): Promise<void> {
    const say = `${conversation.id} erase`;
    const erase = (count: number) => Promise.all(times(count, () => this.#call(conversation, "erase", say)));
    const [approval, ...others] = new Set((await erase(2)).flatMap((call) => call.approval ?? []));
    expect(others).toEqual([]);
    const choice = this.random(5);
    if (!approval || choice === 0) return;
    const approved = choice > 1;
    const decided = approved ? ["approved", "used"] : ["rejected"];
    if (approved) this.#approved.push(say);
    // A decision that fails may still have been saved.
    approval.statuses.push(...decided);
    await this.store.decide(approval.id, { approved, by: OPERATOR }).then(
      () => Object.assign(approval, { statuses: decided, isDecided: true }),
      (error) => expect(error).toMatchObject({ code: "store_unavailable" }),
    );
    if (this.random(4) > 0) await erase(3);
    else approval.statuses = approval.statuses.filter((status) => status !== "used");
  }
}
