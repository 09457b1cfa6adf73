// Calls that wait because a process on stdio is not reading its input.
import { setTimeout as sleep } from "node:timers/promises";
import { requestLog, stdio, textOf } from "../../support/mcp";
import { poolOf } from "../../support/server-pool";

(process.platform === "win32" ? test.skip : test)("are confirmed, and a denied call is never written", async () => {
  const { env, read } = requestLog();
  const { call } = await poolOf(stdio("plain", { env }));
  const [{ pid }] = read("start");
  const events: string[] = [];
  const judged = (name: string, isAllowed: boolean, args = {}) => {
    const confirm = async () => events.push(`confirm ${name}`) > 0 && isAllowed;
    return call({ confirm, onUnsent: () => events.push(`unsent ${name}`) }, args, name);
  };
  process.kill(pid, "SIGSTOP");
  const results = Promise.all([
    call({}, { text: "x".repeat(2 ** 21) }),
    judged("denied", false),
    judged("allowed", true),
  ]);
  await sleep(200);
  process.kill(pid, "SIGCONT");
  expect((await results).slice(1).map(textOf)).toEqual([expect.stringContaining("the policy has changed"), "{}"]);
  expect([read("denied").length, read("allowed").length]).toEqual([0, 1]);
  expect(events.sort()).toEqual(["confirm allowed", "confirm denied", "unsent denied"]);
});
