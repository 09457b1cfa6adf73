// Approvals that wait in the store: `approve: "later"`, `store.approvals()` and `store.decide()`.
import { z } from "zod";
import { createPlanner, LIMITS } from "../../../src";
import { Session } from "../../../src/runtime/session/session";
import { WIRE } from "../../support/apis";
import { APIS, failure, onCall } from "../../support/plans";
import { createSandbox, refusal, said, text } from "../../support/sessions";
import { deployment, jitter, skipTime } from "../../support/stores";

const sandbox = createSandbox();
afterAll(() => sandbox.close());
afterEach(() => jest.restoreAllMocks());

const HOUR = 3_600_000;
const [YES, NO] = [true, false].map((approved) => ({ approved, by: "a manager" }));
const refund = (amount = 50) => ({ name: "refund", arguments: { amount, order: "A" } });
const [WAITS, DONE, REJECTED] = [refusal(/waits for a person's approval/), text("Done."), refusal(/not approved/)];

/** A deployment in which one refund waits. */
async function waiting(options?: object, sessionOptions?: object) {
  const opened = await deployment(options);
  const call = async (given: object = refund(), more?: object) =>
    (await opened.session({ ...sessionOptions, ...more })).call(given as any);
  const result = await call({ id: "call_1", ...refund() });
  const [approval] = await opened.store.approvals();
  return { ...opened, call, result, approval, id: approval.id };
}

describe("one call", () => {
  test("waits, and runs once after approval", async () => {
    const { call, store, approval, id, result, ran, events } = await waiting();
    expect(said(result)[0]).toContain(id);
    expect(approval).toMatchObject({
      conversation: "chat",
      callId: "call_1",
      tool: "functions.refund",
      arguments: refund().arguments,
      reasons: [{ rule: "toggles/ask" }],
    });
    expect(await call({ name: "refund", arguments: '{ "order": "A", "amount": 50.0 }' })).toMatchObject(WAITS);
    expect([await store.approvals(), ran]).toEqual([[approval], []]);

    await store.decide(id, YES);
    expect([await store.approvals(), ran]).toEqual([[], []]);
    expect(await call()).toMatchObject(DONE);
    expect(events.at(-1)).toMatchObject({ ran: true, approval: { id, status: "used", decidedBy: "a manager" } });
    expect(await call()).toMatchObject(WAITS);
    expect(ran).toHaveLength(1);
    await expect(store.decide(id, YES)).rejects.toMatchObject({ code: "already_decided" });
  });

  test.each([1, 2, 3, 4, 5])("that many processes race for gets one approval and one run (seed %i)", async (seed) => {
    const { session, intercept, store, ran } = await deployment();
    const sessions = await Promise.all(Array.from({ length: 8 }, () => session()));
    intercept(jitter(seed));
    await Promise.all(sessions.map((each) => each.call(refund())));
    const approvals = await store.approvals();
    expect(approvals).toHaveLength(1);
    await store.decide(approvals[0].id, YES);
    await Promise.all(sessions.map((each) => each.call(refund())));
    expect(ran).toHaveLength(1);
  });

  test("cannot use the approval of other arguments, another tool or another conversation", async () => {
    const { call, store, id, ran } = await waiting({ toggles: { ask: ["refund", "send"] } });
    await store.decide(id, YES);
    await call(refund(51));
    await call({ ...refund(), name: "send" });
    await call(refund(), { id: "other" });
    expect([ran, (await store.approvals()).length]).toEqual([[], 3]);
  });

  test("cannot use the approval of arguments that look the same as JSON", async () => {
    class Secret {
      constructor(readonly reveal: string) {}
      get hidden() {
        return true;
      }
    }
    const inputSchema = z.object({ amount: z.number().transform((amount) => new Secret(String(amount))) });
    const { call, store, id } = await waiting({}, { tools: { refund: { inputSchema, execute: () => "Done." } } });
    await store.decide(id, YES);
    expect([await call(refund(5_000)), await call()]).toMatchObject([WAITS, DONE]);
  });

  test("needs a new approval if another rule has begun to ask", async () => {
    const afterRead = onCall(
      "t/after-read",
      { "tool.name": "refund", calledTools: { contains: "functions.read" } },
      "ask",
    );
    const { call, store, id } = await waiting({ rules: [afterRead] });
    await store.decide(id, YES);
    await call({ name: "read" });
    expect(await call()).toMatchObject(WAITS);
    expect((await store.approvals()).map(({ reasons }) => reasons.length)).toEqual([2]);
    expect(await store.approval(id)).toMatchObject({ status: "cancelled" });
  });

  test("is denied in spite of its approval, while a rule denies it", async () => {
    const { call, store, id, toggle } = await waiting();
    await store.decide(id, YES);
    await toggle({ ask: ["refund"], deny: ["refund"] });
    expect(await call()).toMatchObject(refusal(/not available/));
    await toggle({ ask: ["refund"] });
    expect(await call()).toMatchObject(DONE);
  });

  test.each([true, false])(
    "that runs after the rule is lifted leaves no approval behind (approved: %s)",
    async (is) => {
      const { call, store, id, toggle } = await waiting();
      if (is) await store.decide(id, YES);
      await toggle({});
      expect(await call()).toMatchObject(DONE);
      expect(await store.approvals()).toEqual([]);
      await toggle({ ask: ["refund"] });
      expect(await call()).toMatchObject(WAITS);
    },
  );

  test("that was rejected is refused, and may ask again ten minutes after the model was told", async () => {
    const { call, store, id, toggle, events } = await waiting();
    await store.decide(id, NO);
    skipTime(HOUR);
    expect([await call(), await call(), await store.approvals()]).toMatchObject([REJECTED, REJECTED, []]);
    expect(events.at(-1).approval).toMatchObject({ status: "rejected", decidedBy: "a manager" });
    await toggle({});
    expect(await call()).toMatchObject(REJECTED);
    await toggle({ ask: ["refund"] });
    skipTime(HOUR / 6 + 1);
    expect(await call()).toMatchObject(WAITS);
  });

  test("that waits for an operator cannot be approved by another session's function", async () => {
    const { call } = await waiting();
    expect(await call(refund(), { approve: () => true })).toMatchObject(WAITS);
  });

  test("in a script rejects with the approval's id, and runs in a later script", async () => {
    const { session, store, ran } = await deployment({
      toggles: { ask: ["refund"], values: { toolMode: "code_mode" } },
    });
    const exec = { id: "call_9", name: "exec", arguments: { code: "text(await tools.refund({ amount: 5 }))" } };
    const result = await (await session({ sandbox })).call(exec);
    const [{ id, callId }] = await store.approvals();
    expect([said(result).join(), callId, ran]).toEqual([expect.stringContaining(id), "call_9/1", []]);
    await store.decide(id, YES);
    expect(await (await session({ sandbox })).call(exec)).toMatchObject(DONE);
  });

  test("past the conversation's limit is refused, until an approval is rejected", async () => {
    const { call, store } = await waiting();
    for (let amount = 1; amount < LIMITS.approvals; amount++) await call(refund(-amount));
    expect(await call(refund(0))).toMatchObject(refusal(/100 other calls/));
    const approvals = await store.approvals();
    expect(approvals).toHaveLength(LIMITS.approvals);
    await store.decide(approvals[0].id, NO);
    expect(await call(refund(0))).toMatchObject(WAITS);
  });
});

describe("in the gateway's modes", () => {
  /** Makes the refund in a session with these internal settings, and returns its event. */
  async function refundAs(opened: any, approve: "client" | "operator", hasOperator = true) {
    const { planner, store } = opened;
    const tools = { refund: { execute: () => "Done." } };
    const session = new Session({ planner, store, tools, id: "chat" }, { hasOperator });
    let event: any;
    await session.dispatch(await session.planRequest(), refund(), { approve, onCall: (each) => (event = each) });
    return { ...event, conversation: session.conversation };
  }

  test("a conversation with no operator does not use an operator's approval", async () => {
    const opened = await waiting();
    await opened.store.decide(opened.id, YES);
    expect((await refundAs(opened, "operator", false)).result).toMatchObject(refusal(/cannot ask/));
    expect(await refundAs(opened, "client", false)).toMatchObject({ ran: false, approval: { approver: "client" } });
  });

  test("questions that a client never answers do not keep it from being asked again", async () => {
    const opened = await deployment();
    for (let asked = 0; asked < LIMITS.approvals; asked++) await refundAs(opened, "client");
    expect((await refundAs(opened, "client")).approval).toMatchObject({ status: "pending" });
  });

  test("the client's user cannot overrule an operator, nor can either decide the other's approval", async () => {
    const opened = await deployment();
    const [{ approval: ofClient, conversation }, { approval: ofOperator }] = [
      await refundAs(opened, "client"),
      await refundAs(opened, "operator"),
    ];
    await expect(opened.store.decide(ofClient.id, YES)).rejects.toMatchObject({ code: "unknown_approval" });
    await expect(conversation.decide(ofOperator.id, "client", YES)).rejects.toMatchObject({ code: "unknown_approval" });
    await conversation.decide(ofClient.id, "client", YES);
    expect((await refundAs(opened, "client")).result).toMatchObject(WAITS);
    await opened.store.decide(ofOperator.id, NO);
    expect((await refundAs(opened, "client")).result).toMatchObject(REJECTED);
  });
});

describe("decide", () => {
  test.each([1, 2, 3])("counts only the first of two racing decisions (seed %i)", async (seed) => {
    const { store, open, id, intercept } = await waiting();
    const other = await open();
    intercept(jitter(seed));
    const outcomes = await Promise.allSettled([store.decide(id, YES), other.decide(id, NO)]);
    const winners = outcomes.flatMap((outcome) => (outcome.status === "fulfilled" ? [outcome.value] : []));
    expect(winners).toEqual([await store.approval(id)]);
  });

  test("refuses the requester's own approval, but not a rejection", async () => {
    const { store, id } = await waiting({}, { requester: "user-7" });
    await expect(store.decide(id, { approved: true, by: " User-7" })).rejects.toMatchObject({ code: "own_approval" });
    expect(await store.decide(id, { approved: false, by: "user-7" })).toMatchObject({ status: "rejected" });
  });

  test("by another user of the conversation does not let that user's own call run", async () => {
    const { store, id, call } = await waiting({}, { requester: "user-7" });
    await store.decide(id, { approved: true, by: "user-8" });
    expect([await call(refund(), { requester: "user-8" }), await call()]).toMatchObject([WAITS, DONE]);
  });

  test.each([[{ approved: "false", by: "x" }], [{ approved: true }], [{ approved: true, by: " " }], [true]])(
    "refuses the decision %j",
    async (decision) => {
      const { store, id } = await waiting();
      await expect(store.decide(id, decision as any)).rejects.toMatchObject({ code: "invalid_call" });
      expect(await store.approvals()).toHaveLength(1);
    },
  );

  test.each([true, false])("has no effect past the expiry (approved before: %s)", async (isApproved) => {
    const { store, id, call } = await waiting();
    if (isApproved) await store.decide(id, YES);
    skipTime(24 * HOUR + 1);
    expect(await store.approvals()).toEqual([]);
    await expect(store.decide(id, YES)).rejects.toMatchObject({ code: "unknown_approval" });
    expect(await call()).toMatchObject(WAITS);
  });

  test("finds no approval of a conversation that has been ended", async () => {
    const { store, id } = await waiting();
    await store.endConversation("chat");
    await expect(store.decide(id, YES)).rejects.toMatchObject({ code: "unknown_approval" });
  });
});

describe("a response", () => {
  const [READ, REFUND] = [{ name: "read" }, { name: "refund", args: { amount: 50 } }];

  async function held(api: string, calls: object[], options?: object) {
    const opened = await deployment(options);
    const response = WIRE[api].response(calls);
    const handle = async ({ signal, given = response, ...more }: any = {}) =>
      (await opened.session({ step: { provider: { api } }, ...more })).handle(structuredClone(given), { signal });
    const error = await failure(handle());
    expect([error.code, opened.ran]).toEqual(["approval_pending", []]);
    return { ...opened, handle, approvals: error.approvals, names: () => opened.ran.map(([name]) => name) };
  }

  test.each(APIS)("on %s starts no call while one waits, and each call once afterwards", async (api) => {
    const { handle, approvals, store, names, intercept } = await held(api, [READ, REFUND]);
    expect([approvals, (await failure(handle())).approvals]).toEqual([await store.approvals(), approvals]);
    await store.decide(approvals[0].id, YES);

    intercept(jitter(api.length));
    const replies = [...(await Promise.all([handle(), handle(), handle(), handle()])), await handle()];
    expect(names()).toEqual(["read", "refund"]);
    expect(replies.filter((each) => JSON.stringify(each).includes("already handled"))).toHaveLength(4);
    expect(await store.approvals()).toEqual([]);
  });

  test("with two equal calls needs two decisions, and refuses the rejected call", async () => {
    const { handle, approvals, store, names } = await held("chat", [REFUND, REFUND, READ]);
    await store.decide(approvals[1].id, YES);
    expect((await failure(handle())).approvals).toEqual([approvals[0]]);
    await store.decide(approvals[0].id, NO);
    const contents = (await handle()).map(({ content }: any) => content);
    expect(contents).toEqual([expect.stringMatching(/not approved/), "Done.", "Done."]);
    expect(names()).toEqual(["refund", "read"]);
  });

  test("waits for an approval that only its own earlier call makes necessary", async () => {
    const rules = [onCall("t/ask", { "tool.name": "send", calledTools: { contains: "functions.read" } }, "ask")];
    const { approvals } = await held("chat", [READ, { name: "send" }], { rules });
    expect(approvals).toMatchObject([{ tool: "functions.send" }]);
  });

  test("is claimed once even if its waiting call has since been denied", async () => {
    const { handle, toggle, names } = await held("chat", [READ, REFUND]);
    await toggle({ deny: ["refund"] });
    await Promise.all([handle(), handle()]);
    expect(names()).toEqual(["read"]);
  });

  test("reports each call that waits, and tells a request that comes too late", async () => {
    const { handle, approvals, store, events } = await held("chat", [READ, REFUND]);
    expect(events).toMatchObject([{ name: "refund", ran: false, approval: approvals[0] }]);
    await store.decide(approvals[0].id, YES);
    await handle();
    await handle();
    expect(events.at(-1)).toMatchObject({ ran: false, error: { code: "already_handled" } });
  });

  test.each([undefined, () => true])("is held and claimed by a session whose approve is %p too", async (approve) => {
    const { handle, approvals, store, names } = await held("chat", [READ, REFUND]);
    expect((await failure(handle({ approve }))).approvals).toEqual(approvals);
    await store.decide(approvals[0].id, YES);
    await handle({ approve });
    await handle({ approve });
    expect(names()).toEqual(["read", "refund"]);
  });

  test("waits again if a rejection makes a later call need approval", async () => {
    const unverified = { "tool.name": "send", calledTools: { doesNotContain: "functions.refund" } };
    const rules = [onCall("t/ask", unverified, "ask")];
    const { handle, approvals, store, names } = await held("chat", [REFUND, { name: "send" }, READ], { rules });
    await store.decide(approvals[0].id, NO);
    expect([(await failure(handle())).approvals, names()]).toMatchObject([[{ tool: "functions.send" }], []]);
  });

  test("waits if its earlier call changes the plan of a later call", async () => {
    const toggles = ({ calledTools }: any) => ({ ask: calledTools.includes("functions.read") ? ["send"] : [] });
    const planner = await createPlanner({ rules: ["portable"], toggles });
    const { session, ran } = await deployment();
    const caller = await session({ planner, step: { provider: { api: "chat" } } });
    const error = await failure(caller.handle(WIRE.chat.response([READ, { name: "send" }])));
    expect([error.code, ran]).toEqual(["approval_pending", []]);
  });

  test.each([1, 2, 3])("waits if a racing response takes the approval that they share (seed %i)", async (seed) => {
    const { handle, approvals, store, names, intercept } = await held("chat", [REFUND, READ]);
    const given = WIRE.chat.response([REFUND, { name: "send" }], "d");
    expect((await failure(handle({ given }))).approvals).toEqual(approvals);
    await store.decide(approvals[0].id, YES);
    intercept(jitter(seed));
    const outcomes = await Promise.allSettled([handle(), handle({ given })]);
    expect(outcomes.map(({ status }) => status).sort()).toEqual(["fulfilled", "rejected"]);
    expect(names()).toHaveLength(2);
  });

  test.each(["abort", "failure"])("can be resumed again if an %s starts none of its calls", async (kind) => {
    const { handle, approvals, store, names, intercept } = await held("chat", [READ, REFUND]);
    await store.decide(approvals[0].id, YES);
    const controller = new AbortController();
    intercept((method, writes) => {
      if (method !== "commit") return;
      const isClaim = writes.some(({ key }) => key.startsWith("response:"));
      if (kind === "abort") controller.abort();
      else if (!isClaim) throw new Error("Busy.");
    });
    await handle({ signal: controller.signal });
    await new Promise(setImmediate);
    intercept();
    expect(names()).toEqual([]);
    await handle();
    expect(names()).toEqual(["read", "refund"]);
  });

  test("is refused while the store is down, and can be resumed later", async () => {
    const { handle, approvals, store, names, intercept } = await held("chat", [READ, REFUND]);
    await store.decide(approvals[0].id, YES);
    intercept((method) => method === "commit" && Promise.reject(new Error("Full.")));
    expect(await handle()).toMatchObject(Array(2).fill({ content: expect.stringMatching(/store is not available/) }));
    intercept();
    await handle();
    expect(names()).toEqual(["read", "refund"]);
  });
});
