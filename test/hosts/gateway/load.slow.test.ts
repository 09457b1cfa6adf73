// A load test: no call is lost, repeated or misrouted while a server crashes and the policy changes.
import { until } from "../../support/files";
import { ERAS, httpGateway } from "../../support/gateway";
import { requestLog, onSdk, textOf } from "../../support/mcp";
import { all, is, rule } from "../../support/plans";

const CLIENTS = 50;

test("a server is killed and the toggles are swapped under 50 busy clients", async () => {
  const [crashing, steady] = [requestLog(), requestLog()];
  const tokens = Array.from({ length: CLIENTS }, (_, index) => `caller-${index}`);
  const afterReading = all(is("tool.rawName", "send"), is("calledTools", "steady/read", "contains"));
  const { join, swap } = await httpGateway({
    servers: { crashing: onSdk("--ledger", crashing.path), steady: onSdk("--ledger", steady.path) },
    rules: { rules: [rule("acme/quiet", "call", afterReading, "deny")] },
    callers: Object.fromEntries(tokens.map((token) => [token, {}])),
  });

  let phase = "before";
  const rounds = tokens.map(() => 0);
  const calls: { name: string; say: string; phase: string; hasRead: boolean; result: any; progress: string[] }[] = [];
  const clients = await Promise.all(tokens.map((token, index) => join({ token, era: ERAS[index % 2] })));
  const working = Promise.all(
    clients.map(async ({ call }, index) => {
      const hasRead = index % 3 === 0;
      if (hasRead) await call("steady__read", { say: `${tokens[index]} reads` });
      for (; phase !== "over"; rounds[index]++) {
        const round = ["crashing__read", "steady__send", "steady__erase"].map(async (name) => {
          const sent = {
            name,
            say: `${tokens[index]} ${rounds[index]} ${name} ${phase}`,
            phase,
            hasRead,
            progress: [],
          };
          const result = await call(
            name,
            { say: sent.say },
            { onprogress: ({ message }) => sent.progress.push(message) },
          );
          calls.push({ ...sent, result });
        });
        await Promise.all(round);
      }
    }),
  );
  const eachClientDoesTwoRounds = (from = [...rounds]) =>
    Promise.race([working, until(() => rounds.every((count, at) => count > from[at] + 1))]);

  await eachClientDoesTwoRounds();
  const [{ pid }] = crashing.read();
  phase = "during";
  process.kill(pid, "SIGKILL");
  await swap("toggles", { deny: ["steady/erase"] });
  await until(() => crashing.read().at(-1).pid !== pid);
  phase = "after";
  await eachClientDoesTwoRounds();
  phase = "over";
  await working;

  expect(calls).toHaveLength(3 * rounds.reduce((sum, count) => sum + count));
  const ran = [...crashing.read(), ...steady.read()].map(({ say }) => say);
  expect(new Set(ran).size).toBe(ran.length);
  for (const { name, say, phase, hasRead, result, progress } of calls) {
    const isDenied = (name === "steady__send" && hasRead) || (name === "steady__erase" && phase === "after");
    const mayFail = name !== "steady__send" && phase !== "after";
    if (isDenied) expect([say, result.isError, ran.includes(say)]).toEqual([say, true, false]);
    else if (!(mayFail && result.isError)) expect([textOf(result), progress]).toEqual([say, [say]]);
    expect(progress.filter((message) => message !== say)).toEqual([]);
  }
  expect(calls.some(({ name, result }) => name === "crashing__read" && result.isError)).toBe(true);
  clients.forEach(({ seen }, index) =>
    expect(seen.logs.filter((line: any) => !line.startsWith(`${tokens[index]} `))).toEqual([]),
  );
}, 120_000);
