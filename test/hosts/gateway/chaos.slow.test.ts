// Two gateways on one store, under load, while gateways are killed and the store fails. The seed fixes the random numbers,
// but not the order of concurrent requests. For a longer run: SEED=7 RUNS=10 npx jest test/hosts/gateway/chaos
import { execFileSync, spawnSync } from "node:child_process";
import { appendFileSync, renameSync, rmSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import range from "lodash/range";
import { openStore } from "../../../src/runtime/store";
import { file, folder, until } from "../../support/files";
import { ERAS } from "../../support/gateway";
import { startValkey, VALKEY } from "../../support/valkey.cjs";
import { DENIED, seeded, startCluster, TOKENS, type Cluster, type Random } from "./chaos-cluster";
import { STORE_DOWN, Workload } from "./chaos-workload";

const FIRST_SEED = Number(process.env.SEED ?? 1);
const SEEDS = range(FIRST_SEED, FIRST_SEED + Number(process.env.RUNS ?? 1));

const testIf = (condition: unknown) => (condition ? test : test.skip);
const afterTest: (() => unknown)[] = [];
afterEach(async () => {
  for (const stop of afterTest.splice(0).reverse()) await stop();
});

interface Trial {
  cluster: Cluster;
  workload: Workload;
  random: Random;
}

/** Runs `injectFaults` under load. Then it replaces both gateways, and audits all that the clients were told. */
async function underLoad(location: string, seed: number, injectFaults: (trial: Trial) => Promise<void>) {
  const random = seeded(seed);
  const cluster = await startCluster(location, seeded(1 + random(1e6)));
  const store = await openStore(location);
  const workload = new Workload(cluster, store, seeded(1 + random(1e6)));
  afterTest.push(
    () => store.close(),
    cluster.stop,
    () => Promise.allSettled([workload.stop()]),
  );

  await workload.progress(40);
  await injectFaults({ cluster, workload, random });
  await workload.progress(40);
  await workload.stop();
  await cluster.restart(2);
  const counts = await workload.audit();
  if (process.env.RUNS) console.log(JSON.stringify(counts));
  for (const name of ["denied", "storeDown", "storedApprovals", "approvedRuns", "replayedAnswers"])
    expect([name, counts[name] > 0]).toEqual([name, true]);
}

/** Kills a gateway twice, and then both at once, each time after a random number of calls. */
async function killGateways({ cluster, workload, random }: Trial) {
  for (const count of [1, 1, 2]) {
    await workload.progress(1 + random(30));
    await cluster.restart(count);
  }
}

/** Checks that each kind of client is refused while the store is down, and then goes on with the history that it had. */
async function outage({ cluster }: Trial, begin: () => unknown, end: () => unknown) {
  const peers = ERAS.flatMap((era) => [{ era }, { era, conversation: `probe-${era}` }]);
  const clients = await Promise.all(peers.map((peer) => cluster.connect({ ...peer, token: TOKENS[0] })));
  const eachCalls = async (tool: string, say: string) =>
    (await Promise.all(clients.map((call) => call(tool, say)))).map(({ text }) => text);
  const eachIsTold = (text: unknown) => clients.map(() => text);
  expect(await eachCalls("read", "before")).toEqual(eachIsTold("before"));

  await begin();
  try {
    for (const tool of ["read", "erase"])
      expect(await eachCalls(tool, "during")).toEqual(eachIsTold(expect.stringMatching(STORE_DOWN)));
  } finally {
    await end();
  }
  // Each gateway finds the store again by itself.
  for (const replica of cluster.replicas) {
    const { say } = await replica.join({ era: "modern", token: TOKENS[0] });
    await until(async () => (await say("s__read", { say: "after" })) === "after");
  }
  expect(await eachCalls("send", "during")).toEqual(eachIsTold(DENIED));
  expect(cluster.ledger.read().filter(({ say }) => say === "during")).toEqual([]);
}

async function valkey(settings?: string[]) {
  const server = await startValkey(settings);
  afterTest.push(server.stop);
  return server;
}

const mount = (path: string) =>
  spawnSync("mount", ["-t", "tmpfs", "-o", "size=16m,mode=0700", "tmpfs", path]).status === 0;
const unmount = (path: string) => spawnSync("umount", ["-l", path]).status === 0;
const CAN_MOUNT = [folder()].every((path) => mount(path) && unmount(path));
const CAN_LIMIT = spawnSync("prlimit", ["--version"]).status === 0;

function smallDisk() {
  const path = folder();
  expect(mount(path)).toBe(true);
  afterTest.push(() => unmount(path));
  const filler = join(path, "filler");
  return {
    path,
    fill: () => expect(() => appendFileSync(filler, Buffer.alloc(17e6))).toThrow("ENOSPC"),
    free: () => rmSync(filler),
  };
}

const untilRefused = ({ workload }: Trial) => workload.progress(30, ({ text }) => STORE_DOWN.test(text));

describe.each(SEEDS)("no denied call runs, no approval is used twice, and nothing is lost (seed %i)", (seed) => {
  testIf(VALKEY)("on Valkey, while gateways are killed and the server is killed and paused", async () => {
    const server = await valkey();
    await underLoad(server.url, seed, async (trial) => {
      await outage(trial, () => server.kill().then(() => trial.cluster.restart(1)), server.restart);
      await killGateways(trial);
      await outage(trial, server.pause, server.resume);
    });
  });

  test("in a folder, while gateways are killed and the folder cannot be reached", async () => {
    const [data, location] = [folder(), join(folder(), "store")];
    const linkTo = (target: string) => {
      symlinkSync(target, `${location}.new`);
      renameSync(`${location}.new`, location);
    };
    linkTo(data);
    await underLoad(location, seed, async (trial) => {
      await killGateways(trial);
      await outage(
        trial,
        () => (linkTo(file("")), trial.cluster.restart(1)),
        () => linkTo(data),
      );
    });
  });

  testIf(VALKEY && CAN_MOUNT)("on Valkey, while its disk is full", async () => {
    const disk = smallDisk();
    const server = await valkey(["--dir", disk.path]);
    await underLoad(server.url, seed, async (trial) => {
      disk.fill();
      await untilRefused(trial);
      disk.free();
      // A server that syncs each write exits when a write fails.
      await server.restart();
    });
  });

  testIf(CAN_MOUNT)("in a folder, while the disk is full", async () => {
    const disk = smallDisk();
    await underLoad(disk.path, seed, async (trial) => {
      disk.fill();
      await untilRefused(trial);
      await trial.cluster.restart(1);
      disk.free();
    });
  });

  testIf(!CAN_MOUNT && CAN_LIMIT)("in a folder, while its file cannot grow", async () => {
    const location = folder();
    await underLoad(location, seed, async (trial) => {
      const limitFiles = (size: number | string) => {
        for (const { child } of trial.cluster.replicas)
          execFileSync("prlimit", ["--pid", String(child.pid), `--fsize=${size}:`]);
      };
      limitFiles(statSync(join(location, "specplan.db")).size);
      await untilRefused(trial);
      limitFiles("unlimited");
    });
  });
});
