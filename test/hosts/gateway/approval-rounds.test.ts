// Approval on revision 2026-07-28, one request at a time.
import { folder } from "../../support/files";
import { httpGateway } from "../../support/gateway";
import { requestLog, onSdk, textOf } from "../../support/mcp";
import { cli } from "../../support/processes";

const [YES, NO] = ["accept", "decline"].map((action) => ({ approve: { action } }));
const values = { toolMode: "code_mode" };

async function start() {
  const { path, read } = requestLog();
  const store = folder();
  const { join, swap } = await httpGateway({
    servers: { s: onSdk("--ledger", path) },
    toggles: { ask: ["s/send"], values },
    flags: ["--store", store],
  });
  const { client } = await join({ era: "modern", answer: () => null });
  const round = (name: string, args: object, more = {}): Promise<any> =>
    client.request({ method: "tools/call", params: { name, arguments: args, ...more } } as any, {
      allowInputRequired: true,
    });
  /** Makes a call that must ask, and returns a function that answers. */
  const asked = async (name: string, args: object) => {
    const { requestState } = await round(name, args);
    expect(requestState).toEqual(expect.any(String));
    const answer = (inputResponses?: object, more = {}) => round(name, args, { requestState, inputResponses, ...more });
    return Object.assign(answer, { requestState });
  };
  return { round, asked, swap, store, ran: () => read().map(({ say }) => say) };
}

test("each of two equal calls follows its own answer, and a declined call never runs", async () => {
  const { asked, swap, ran } = await start();
  for (const [say, answers] of Object.entries({ a: [YES, YES], b: [YES, NO], c: [NO, YES], d: [NO, undefined] })) {
    const calls = [await asked("s__send", { say }), await asked("s__send", { say })];
    for (const [at, answer] of calls.entries())
      expect(textOf(await answer(answers[at]))).toEqual(
        answers[at] === YES ? say : expect.stringContaining("not approved"),
      );
  }
  const late = [await asked("s__send", { say: "e" }), await asked("exec", { code: "await tools.mcp__s__send({})" })];
  await swap("toggles", { values });
  for (const answer of late) expect(textOf(await answer(NO))).toContain("not approved");
  expect(ran()).toEqual(["a", "a", "b", "c"]);
});

test("an answer to a question from before the conversation was ended asks again", async () => {
  const { round, asked, store, ran } = await start();
  const answer = await asked("s__send", { say: "a" });
  expect((await cli(["conversations", "end", "local/default", "--store", store])).code).toBe(0);
  const { requestState } = await answer(YES);
  expect([requestState, ran()]).toEqual([expect.any(String), []]);
  expect(textOf(await round("s__send", { say: "a" }, { requestState, inputResponses: YES }))).toBe("a");
});

test("a state that is altered, or sent in another conversation, runs nothing", async () => {
  const { asked, ran } = await start();
  const answer = await asked("exec", { code: 'await tools.mcp__s__read({ say: "r" }); await tools.mcp__s__send({})' });
  const altered = JSON.stringify({ ...JSON.parse(answer.requestState), canRepeat: true });
  for (const more of [{ requestState: altered }, { requestState: "null" }, { _meta: { sessionId: "other" } }])
    await expect(answer(YES, more)).rejects.toThrow("No such call");
  expect(textOf(await answer(YES))).toContain("has now approved");
  expect(ran()).toEqual(["r"]);
});

test("a script asks about all of its waiting calls at once, and is run again only once", async () => {
  const { round, asked, ran } = await start();
  const both = 'await Promise.allSettled(["a", "b"].map((say) => tools.mcp__s__send({ say }))); text("done")';
  const answerBoth = await asked("exec", { code: both });
  expect(textOf(await answerBoth({ ...YES, approve_2: YES.approve }))).toBe("done");

  const changing = { code: "await tools.mcp__s__send({ say: String(Math.random()) })" };
  const { requestState } = await (await asked("exec", changing))(YES);
  expect(textOf(await round("exec", changing, { requestState, inputResponses: YES }))).toContain("has now approved");
  expect(ran().sort()).toEqual(["a", "b"]);
});
