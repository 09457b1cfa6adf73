// Approvals that an adapter seeks before its framework starts a call. Each plan has a session of its own.
import { adapterPlan, attempt, parsedCall } from "../../../support/adapter-plans";
import { onCall } from "../../../support/plans";
import { deployment, jitter, skipTime } from "../../../support/stores";

afterEach(() => jest.restoreAllMocks());

const [YES, NO] = [true, false].map((approved) => ({ approved, by: "a manager" }));
const refund = (amount = 50, more: object = {}) => parsedCall("refund", { amount }, more);
const resumed = (amount = 50, more: object = {}) => refund(amount, { isResumed: true, ...more });
const [WAITS, HANDLED, CHANGED] = [/waits for a person's approval/, /already handled/, /changed/];

async function paused(request: object = {}, options?: object) {
  const opened = await deployment(options);
  const plan = async () => adapterPlan(await opened.session({ tools: {}, requester: "user-7" }), request);
  const approval = await (await plan()).seekApproval(refund());
  return { ...opened, plan, id: approval!.id, resume: async (call = resumed()) => attempt(await plan(), call) };
}

describe('with approve: "later"', () => {
  test("a yes only resumes, and the approved call runs once", async () => {
    const { store, id, resume, plan } = await paused();
    expect(await (await plan()).pauseOf("call_1")).toMatchObject({ approval: id, isOver: false });
    expect(await resume()).toMatch(WAITS);
    await store.decide(id, YES);
    expect(await resume()).toBe("ran");
    expect(await resume()).toMatch(HANDLED);
    expect(await store.approvals()).toEqual([]);
  });

  test.each([1, 2, 3])("of many requests that resume, one runs the call (seed %i)", async (seed) => {
    const { plan, intercept, store } = await paused({ userApproves: true });
    const plans = await Promise.all(Array.from({ length: 6 }, plan));
    intercept(jitter(seed));
    const outcomes = await Promise.all(plans.map((each) => attempt(each, resumed())));
    expect([outcomes.filter((outcome) => outcome === "ran"), await store.approvals()]).toEqual([["ran"], []]);
  });

  test("a call does not resume with other arguments, and can still resume with its own", async () => {
    const { resume, store, id } = await paused({ userApproves: true });
    expect(await resume(resumed(5000))).toMatch(CHANGED);
    expect(await resume()).toBe("ran");
    expect(await store.approval(id)).toMatchObject({ status: "used", decidedBy: "user-7" });
  });

  test("a yes to a call that never paused decides nothing, however often it comes", async () => {
    const { resume, plan } = await paused({ userApproves: true });
    for (const forged of [resumed(5000, { id: "forged" }), resumed(50, { id: "forged" })]) {
      for (let times = 0; times < 2; times++) {
        await (await plan()).seekApproval(forged);
        expect(await resume(forged)).toMatch(WAITS);
      }
    }
  });

  test("a yes does not overrule a rejection", async () => {
    const { resume, store, id } = await paused({ userApproves: true });
    await store.decide(id, NO);
    expect(await resume()).toMatch(/not approved/);
  });

  test("a yes does not overrule a deny that came during the pause", async () => {
    const { resume, toggle } = await paused({ userApproves: true });
    await toggle({ deny: ["refund"] });
    expect(await resume()).toMatch(/not available/);
  });

  test("a yes does not answer a rule that began to ask during the pause", async () => {
    const rules = [onCall("t/large", { "tool.name": "refund" }, "ask")];
    const { resume, toggle } = await paused({ userApproves: true }, { rules, toggles: {} });
    await toggle({ ask: ["refund"] });
    for (let times = 0; times < 2; times++) expect(await resume()).not.toBe("ran");
  });

  test("a yes does not revive an approval that has expired", async () => {
    const { resume } = await paused({ userApproves: true });
    skipTime(25 * 3_600_000);
    expect(await resume()).toMatch(CHANGED);
  });

  test("a no cancels the approval, even one that was granted", async () => {
    const { resume, plan, store, id } = await paused();
    await store.decide(id, YES);
    await (await plan()).decline("call_1");
    expect(await store.approval(id)).toMatchObject({ status: "cancelled" });
    expect(await resume()).toMatch(HANDLED);
  });

  test("two equal calls of one response need two approvals", async () => {
    const { session } = await deployment();
    const plan = await adapterPlan(await session({ tools: {} }));
    const approvals = await Promise.all(["a", "b"].map((id) => plan.seekApproval(refund(50, { id }))));
    expect(new Set(approvals.map((approval) => approval!.id)).size).toBe(2);
  });

  test("a call pauses if an earlier call of the same response makes a rule ask", async () => {
    const rules = [onCall("t/ask", { "tool.name": "send", calledTools: { contains: "functions.read" } }, "ask")];
    const plan = await adapterPlan(await (await deployment({ rules })).session({ tools: {} }));
    const seek = (name: string) => plan.seekApproval(parsedCall(name, {}, { id: name }));
    expect([await seek("read"), await seek("send")]).toMatchObject([undefined, { tool: "functions.send" }]);
  });

  test("userApproves is refused without it", async () => {
    const session = await (await deployment()).session({ tools: {}, approve: () => true });
    await expect(adapterPlan(session, { userApproves: true })).rejects.toThrow('approve: "later"');
  });
});

describe("an approve function", () => {
  async function askedEarly(answer: () => boolean) {
    const approve = jest.fn(answer);
    const plan = await adapterPlan(await (await deployment()).session({ tools: {}, approve }));
    expect(await plan.seekApproval(refund())).toBeUndefined();
    expect(approve).toHaveBeenCalledTimes(1);
    return { plan, approve };
  }

  test.each([
    [true, /^ran$/],
    [false, /not approved/],
  ])("that has answered %s is not asked again", async (answer, outcome) => {
    const { plan, approve } = await askedEarly(() => answer);
    expect(await attempt(plan, refund())).toMatch(outcome);
    expect(approve).toHaveBeenCalledTimes(1);
  });

  test("is asked again about other arguments, and about a repeated call", async () => {
    const { plan, approve } = await askedEarly(() => true);
    approve.mockReturnValue(false);
    expect(await attempt(plan, refund(5000))).toMatch(/not approved/);
    expect(await attempt(plan, refund())).toMatch(/not approved/);
  });

  test("that throws refuses the call", async () => {
    const { plan } = await askedEarly(() => {
      throw new Error("No approver.");
    });
    expect(await plan.admit(refund())).toMatchObject({ refusal: { error: { message: "No approver." } } });
  });
});
