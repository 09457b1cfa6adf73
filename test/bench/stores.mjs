// What a store in a folder or on Valkey adds to a call, over the store in memory. Each session has 100 tools.
import assert from "node:assert/strict";
import { createPlanner, createSession } from "specplan";
import { openStore } from "specplan/store";
import { databases } from "./databases.mjs";
import { prepared, repeat, report, sideBySide } from "./measure.mjs";

const TOOLS = 100;
/** A round makes one call to each of this many tools. */
const CALLS = 10;
const TIMING = { rounds: 41, warmUp: 10 };
const WITHIN_BARE = { most: 4 };
const FLAT = { most: 1.2 };
const RESULT = { content: [{ type: "text", text: "done" }] };

const perCall = (time) => `${((1000 * time) / CALLS).toFixed(0)} µs`;
const callTo = (tool) => ({ name: `mcp__app__tool_${tool % CALLS}`, arguments: '{"query":"a"}' });
const succeeds = async (session, tool) => assert(!(await session.call(callTo(tool))).isError);

/** Resolves to a function that makes a session for a conversation in a store. */
async function sessionFactory() {
  const inputSchema = { type: "object", properties: { query: { type: "string" } } };
  const tools = Array.from({ length: TOOLS }, (_, at) => ({ name: `tool_${at}`, inputSchema }));
  const servers = { catalogs: prepared({ app: { tools } }), call: async () => RESULT };
  const planner = await createPlanner({ rules: ["portable"] });
  return (store, id) => createSession({ planner, servers, store, id });
}

async function admitAndComplete(session, tool) {
  const admission = await session.admit(callTo(tool));
  assert.equal(admission.decision, "allow");
  assert(!(await session.complete(admission, { result: RESULT })).isError);
}

async function planned(session) {
  await session.plan();
  return session;
}

/** The ways to make a call. Each takes a function that makes a session, and gives a function that makes one call. */
const PATHS = {
  "session.call": async (newSession) => succeeds.bind(null, await planned(newSession())),
  "admit and complete": async (newSession) => admitAndComplete.bind(null, await planned(newSession())),
  "admit and complete, with no plan before": (newSession) => admitAndComplete.bind(null, newSession()),
  "a new session, its plan and a call": (newSession) => async (tool) => {
    const session = await planned(newSession());
    await succeeds(session, tool);
    await session.close();
  },
};

/** Fast jobs need many runs to be compiled, and jobs that wait for a disk have no time for as many. */
async function warmUp(job) {
  for (let turn = 0, end = performance.now() + 500; performance.now() < end; turn++) await job(turn);
}

export async function storeCall() {
  const sessionIn = await sessionFactory();
  for (const [name, start] of databases(["always", "everysec"])) {
    const database = await start();
    const stores = [await openStore(database.location), await openStore("memory:")];
    for (const [path, callerOf] of Object.entries(PATHS)) {
      const callers = await Promise.all(stores.map((store) => callerOf(() => sessionIn(store, path))));
      const jobs = [...callers, database.readAndWrite];
      for (const job of jobs) await warmUp(job);
      const rounds = jobs.map((job) => () => repeat(CALLS, job));
      const [stored, inMemory, bare] = await sideBySide(rounds, TIMING);
      report(
        `Added by ${name}, against a bare read and write: ${path}`,
        `${perCall(stored - inMemory)} (over ${perCall(inMemory)} in memory) / ${perCall(bare)}`,
        (stored - inMemory) / bare,
        WITHIN_BARE,
      );
    }
    await Promise.all(stores.map((store) => store.close()));
    await database.stop();
  }
}

/** Gives each of `count` conversations a call. It books the calls directly and in parallel, which saves minutes. */
async function addConversations(store, count) {
  const parallel = Math.min(count, 2_000);
  const book = (id) => store.conversation(`chat-${id}`, {}).bookUnjudged({ tool: "app/tool_0" });
  await repeat(count / parallel, (batch) =>
    Promise.all(Array.from({ length: parallel }, (_, at) => book(batch * parallel + at))),
  );
}

export async function storeScale() {
  const sessionIn = await sessionFactory();
  const afterCalls = async (store, id, calls) => {
    const session = await planned(sessionIn(store, id));
    await repeat(calls, (tool) => succeeds(session, tool));
    return session;
  };
  const roundIn = (session) => repeat(CALLS, (tool) => succeeds(session, tool));

  // A server that does not wait for its disk shows any growth more clearly.
  for (const [name, start] of databases(["everysec"])) {
    const running = [await start(), await start()];
    const [large, small] = await Promise.all(running.map(({ location }) => openStore(location)));
    const memory = await openStore("memory:");
    const baseline = await afterCalls(memory, "baseline", 10_000);
    const compare = async (label, jobs) => {
      const [inMemory, ...times] = await sideBySide([() => roundIn(baseline), ...jobs], TIMING);
      const added = times.map((time) => time - inMemory);
      report(`Added by ${name}: ${label}`, added.map(perCall).join(" / "), added[0] / added[1], FLAT);
    };

    // A short conversation is timed for only one round, so that it stays short.
    const long = await afterCalls(large, "long", 10_000);
    const short = [];
    await repeat(TIMING.warmUp + TIMING.rounds, async (at) => short.push(await afterCalls(large, `short-${at}`, 10)));
    await compare("after 10,000 calls, against 10", [() => roundIn(long), (turn) => roundIn(short[turn])]);

    const jobs = [];
    for (const [store, count] of [
      [large, 100_000],
      [small, 100],
    ]) {
      await addConversations(store, count);
      const sessions = [];
      await repeat(100, async (at) => sessions.push(await afterCalls(store, `chat-${(at * count) / 100}`, CALLS)));
      jobs.push((turn) => repeat(CALLS, (tool) => succeeds(sessions[(turn * CALLS + tool) % sessions.length], tool)));
    }
    await compare("among 100,000 conversations, against 100", jobs);

    await Promise.all([large, small, memory].map((store) => store.close()));
    for (const database of running) await database.stop();
  }
}
