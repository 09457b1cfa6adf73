// A session plans again just before it starts a call. Planning is asynchronous, so the policy or the call history can
// change after that plan has read them. The session must notice, and judge the call again.
import { createPlanner, createSession, type SessionOptions } from "../../../src";
import { file, write } from "../../support/files";
import { ask, denyCall, is, server } from "../../support/plans";

/**
 * Opens a session whose next plan can be interrupted. The planner awaits a toggles function after it has read the
 * policy and the history, so code that runs inside the function runs in the window under test.
 */
async function openSession(rules: object[] = [], approve?: SessionOptions["approve"]) {
  const togglesFile = file({}, "toggles.json");
  const interruptions: (() => Promise<unknown>)[] = [];
  const interrupt = async () => {
    await interruptions.shift()?.();
    return {};
  };
  const planner = await createPlanner({ rules: ["portable", { rules }], toggles: [togglesFile, interrupt] });

  const ran: string[] = [];
  const servers = {
    catalogs: { app: server("read", "send") },
    async call({ key }) {
      ran.push(key);
      return { content: [] };
    },
  };
  const session = createSession({ planner, servers, approve });
  const verdicts: object[] = [];
  session.on("call", ({ verdict }) => verdicts.push(verdict));
  await session.plan();

  return {
    ran,
    verdicts,
    call: (name: string) => session.call({ name: `mcp__app__${name}` }),
    duringNextPlan: (action: () => Promise<unknown>) => interruptions.push(action),
    setToggles(toggles: object) {
      write(togglesFile, toggles);
      return planner.reload();
    },
  };
}

describe("the toggles change while a call is being planned", () => {
  test("a kill switch for the tool stops the call", async () => {
    const { call, duringNextPlan, setToggles, ran, verdicts } = await openSession();
    duringNextPlan(() => setToggles({ deny: ["app/send"] }));

    const result = await call("send");
    expect(ran).toEqual([]);
    expect(result.isError).toBe(true);
    expect(verdicts).toMatchObject([{ decision: "deny", code: "denied" }]);
  });

  test("a kill switch for another tool lets the call run, once", async () => {
    const { call, duringNextPlan, setToggles, ran } = await openSession();
    duringNextPlan(() => setToggles({ deny: ["app/read"] }));

    await call("send");
    expect(ran).toEqual(["app/send"]);
  });
});

describe("the history changes while a call is being planned", () => {
  const askBeforeSend = ask("ask-before-send", is("tool.key", "app/send"));
  const noSendAfterRead = denyCall(
    "no-send-after-read",
    is("tool.key", "app/send"),
    is("calledTools", "app/read", "contains"),
  );

  /** Calls normally start in order. A call that has asked for approval can be overtaken, here during its last plan. */
  async function sendOvertakenByRead(rules: object[]) {
    const approve = jest.fn(() => {
      opened.duringNextPlan(() => opened.call("read"));
      return true;
    });
    const opened = await openSession([askBeforeSend, ...rules], approve);
    return { ...opened, approve, result: await opened.call("send") };
  }

  test("a rule that matches the new history stops the call", async () => {
    const { ran, result, verdicts } = await sendOvertakenByRead([noSendAfterRead]);
    expect(ran).toEqual(["app/read"]);
    expect(result.isError).toBe(true);
    expect(verdicts).toMatchObject([
      { decision: "allow" },
      { decision: "deny", reason: { rule: "no-send-after-read" } },
    ]);
  });

  test("without such a rule the call runs, and needs no second approval", async () => {
    const { ran, approve } = await sendOvertakenByRead([]);
    expect(ran).toEqual(["app/read", "app/send"]);
    expect(approve).toHaveBeenCalledTimes(1);
  });
});
