// `admit`, `complete` and `judge`, for a host that runs tools itself.
import { deployment, NO_SEND_AFTER_READ } from "../../support/stores";
import { said, text } from "../../support/sessions";

const rules = [NO_SEND_AFTER_READ];
const asJson = (value: unknown) => JSON.parse(JSON.stringify(value));

test("an admitted call is in the history at once, and completes once, in any process", async () => {
  const { session, ran, events } = await deployment({ rules });
  const admission = await (await session()).admit({ id: "call_1", name: "read", arguments: '{"id":7}' });
  expect(admission).toMatchObject({ decision: "allow", callId: "call_1", arguments: { id: 7 } });
  expect(await (await session()).admit({ name: "send" })).toMatchObject({
    decision: "deny",
    code: "refused",
    reason: { rule: "t/no-send" },
  });

  const other = await session();
  expect(await other.complete(asJson(admission), { result: "A secret." })).toEqual(text("A secret."));
  expect(events.at(-1)).toMatchObject({ conversation: "chat", callId: "call_1", ran: true, result: text("A secret.") });
  await expect(other.complete(asJson(admission), { result: "", ran: false })).rejects.toThrow(/already complete/);
  expect([ran, other.toJSON().calledTools]).toEqual([[], ["functions.read"]]);
});

test("a result is cut to the limit, and an error becomes an error result", async () => {
  const caller = await (await deployment({ toggles: { values: { maxResultBytes: 4 } } })).session();
  const complete = async (outcome) =>
    caller.complete((await caller.admit({ id: "same", name: "read" })) as any, outcome);
  expect(said(await complete({ result: "abcdefgh" }))).toEqual(["abcd", expect.stringMatching(/was cut/)]);
  expect(await complete({ error: new Error("No.") })).toEqual({ ...text("No."), isError: true });
  expect(await complete({ result: "ok", error: undefined })).toEqual(text("ok"));
  expect(await complete({ result: "ok", error: null })).toEqual(text("ok"));
});

test("a call that did not run leaves the history, and takes no other call with it", async () => {
  const { session, store } = await deployment({ rules });
  const caller = await session();
  const read = () => caller.admit({ id: "same", name: "read" }) as Promise<any>;
  const unsent = { error: "The server is down.", ran: false };
  const [first, second] = [await read(), await read()];
  await caller.complete(first, unsent);
  await expect(caller.complete(first, unsent)).rejects.toThrow(/already complete/);
  expect((await caller.judge({ name: "send" })).decision).toBe("deny");
  await caller.complete(second, unsent);
  expect((await caller.judge({ name: "send" })).decision).toBe("allow");

  const old = await caller.admit({ name: "read" });
  await store.endConversation("chat");
  await new Promise((resolve) => setTimeout(resolve, 2));
  await read();
  await caller.complete(old as any, unsent);
  expect((await caller.judge({ name: "send" })).decision).toBe("deny");
});

test("the decision is ask while an approval waits, then allow once, or deny", async () => {
  const { session, store } = await deployment();
  const admit = async (amount: number): Promise<any> =>
    (await session()).admit({ name: "refund", arguments: { amount } });
  const [small, large] = [await admit(5), await admit(500)];
  expect(small).toMatchObject({ decision: "ask", message: expect.stringContaining(small.approval.id) });
  await store.decide(small.approval.id, { approved: true, by: "a manager" });
  await store.decide(large.approval.id, { approved: false, by: "a manager" });
  expect([await admit(5), await admit(5), await admit(500)]).toMatchObject([
    { decision: "allow", approval: { decidedBy: "a manager" } },
    { decision: "ask" },
    { decision: "deny", approval: { status: "rejected" } },
  ]);
});

test("an approve function answers within admit", async () => {
  const approve = jest.fn(({ arguments: { amount } }) => amount < 100);
  const caller = await (await deployment()).session({ approve });
  const admit = (amount: number) => caller.admit({ id: "call_2", name: "refund", arguments: { amount } });
  expect([await admit(5), await admit(500)]).toMatchObject([{ decision: "allow" }, { decision: "deny" }]);
  expect(approve.mock.calls[0][0].callId).toBe("call_2");
});

test("judge records nothing", async () => {
  const { session, store, events } = await deployment();
  const caller = await session();
  expect([await caller.judge({ name: "read" }), await caller.judge({ name: "refund" })]).toMatchObject([
    { decision: "allow" },
    { decision: "ask" },
  ]);
  expect([await store.approvals(), (await store.conversations()).conversations, events]).toEqual([[], [], []]);
});

test("complete refuses a call that was not allowed, or was admitted in another conversation", async () => {
  const { session } = await deployment();
  const [caller, other] = [await session(), await session({ id: "other" })];
  const [waiting, allowed]: any[] = [await caller.admit({ name: "refund" }), await caller.admit({ name: "read" })];
  await expect(caller.complete(waiting, { result: "" })).rejects.toThrow(/a call that admit has allowed/);
  await expect(caller.complete(allowed, "Done." as any)).rejects.toThrow(/\{ result \} or \{ error \}/);
  await expect(other.complete(allowed, { result: "" })).rejects.toThrow(/not admitted in this conversation/);
});

test("a tool gets its call's id, or a new id", async () => {
  const { session, events } = await deployment();
  const caller = await session({ tools: { echo: { execute: (_, { callId }) => callId } } });
  const ids = [];
  for (const id of ["call_3", undefined, undefined]) ids.push(...said(await caller.call({ id, name: "echo" })));
  expect([ids[0], new Set(ids).size, events.map(({ callId }) => callId)]).toEqual(["call_3", 3, ids]);
});
