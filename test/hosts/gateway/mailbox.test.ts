// Two databases on one backend stand for two replicas.
import { Mailbox } from "../../../src/hosts/gateway/asking/mailbox";
import { MemoryBackend } from "../../../src/runtime/store/backends/memory";
import { Database } from "../../../src/runtime/store/database";
import { protectNumbers } from "../../../src/util/exact-numbers";
import { until } from "../../support/files";

test("an invitation lets one message through the store, with exact numbers, and nothing stays there", async () => {
  const backend = new MemoryBackend();
  const [here, there] = [1, 2].map(() => new Mailbox<unknown>(new Database(backend), "address"));
  const stored = async () => {
    const values: string[] = [];
    for await (const value of backend.list("")) values.push(value);
    return values;
  };
  await there.postIfInvited("unasked");
  expect(await stored()).toEqual([]);

  const answer = JSON.parse(protectNumbers('{"id":9007199254740993}'));
  await here.invite(10_000);
  await there.postIfInvited(answer);
  expect(await stored()).toEqual([expect.stringContaining(":9007199254740993}")]);

  const received: unknown[] = [];
  const stop = here.receive((message) => received.push(message), 1);
  await until(async () => (await stored()).length === 0);
  await there.postIfInvited("again");
  stop();
  expect([received, await stored()]).toEqual([[answer], []]);
});
