// Approvals that wait in the store: `approve: "later"`, `store.approvals()` and `store.decide()`.
import { z } from "zod";
import { LIMITS } from "../../../src";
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

  test("past the conversation's limit is refused", async () => {
    const { call, store } = await waiting();
    for (let amount = 1; amount < LIMITS.approvals; amount++) await call(refund(-amount));
    expect(await call(refund(0))).toMatchObject(refusal(/100 other calls/));
    expect(await store.approvals()).toHaveLength(LIMITS.approvals);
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
    const handle = async () =>
      (await opened.session({ step: { provider: { api } } })).handle(JSON.parse(JSON.stringify(response)));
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
    expect(contents).toEqual(["Done.", expect.stringMatching(/not approved/), "Done."]);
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
