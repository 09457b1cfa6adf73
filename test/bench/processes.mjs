import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { Agent, request } from "node:http";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { catalogs, stepFor } from "./catalogs.mjs";
import { ms, quantile, report, saved, sideBySide } from "./measure.mjs";

const CLI = fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url));
const COLD = fileURLToPath(new URL("cold.mjs", import.meta.url));
const CONNECTIONS = 8;
const EMPTY_SERVER = `const app = require("fastify")(); app.post("/v1/plan", () => ({}));
app.listen({ host: "127.0.0.1", port: 0 }).then((url) => console.log(JSON.stringify({ url })));`;

export function cold(folder) {
  const file = saved("cold.json", catalogs(1000, folder));
  const runs = Array.from({ length: 11 }, () => JSON.parse(execFileSync(process.execPath, [COLD, file])));
  const [plan, parse] = ["plan", "parse"].map((key) =>
    quantile(
      runs.map((run) => run[key]),
      0.5,
    ),
  );
  report("First plan of a new process, plain tools", `${ms(plan)} / ${ms(parse)} to parse`, plan / parse, { most: 20 });
}

export async function startUp() {
  const run =
    (...args) =>
    () =>
      spawnSync(process.execPath, args);
  const [bare, version, plan] = await sideBySide([run("-e", ""), run(CLI, "--version"), run(CLI, "plan")], {
    rounds: 11,
    warmUp: 1,
  });
  report("specplan --version, against bare node", `${ms(version)} / ${ms(bare)}`, version / bare);
  report("specplan plan, against bare node", `${ms(plan)} / ${ms(bare)}`, plan / bare);
}

/** Starts a server on loopback, and keeps it busy for a few seconds. */
async function load(args, bodies) {
  const child = spawn(process.execPath, args, { stdio: ["ignore", "pipe", "inherit"] });
  const lines = createInterface({ input: child.stdout });
  const { url } = JSON.parse((await once(lines, "line"))[0]);
  lines.close();
  child.stdout.resume();
  const agent = new Agent({ keepAlive: true });
  const drive = async (seconds) => {
    const times = [];
    const end = performance.now() + seconds * 1000;
    const client = async () => {
      for (let start; (start = performance.now()) < end; times.push(performance.now() - start)) {
        const sent = request(`${url}/v1/plan`, {
          method: "POST",
          agent,
          headers: { "content-type": "application/json" },
        });
        const [response] = await once(sent.end(bodies[times.length % bodies.length]), "response");
        if (response.statusCode !== 200) throw new Error(`The server answered ${response.statusCode}.`);
        await once(response.resume(), "end");
      }
    };
    await Promise.all(Array.from({ length: CONNECTIONS }, client));
    return { rate: times.length / seconds, p99: quantile(times, 0.99) };
  };
  try {
    await drive(2);
    return await drive(4);
  } finally {
    agent.destroy();
    child.kill();
  }
}

export async function server(folder) {
  const mcp = catalogs(100, folder);
  const flags = Object.entries(mcp).flatMap(([name, catalog]) => [
    "--mcp",
    `${name}=${saved(`${name}.json`, catalog)}`,
  ]);
  const named = Object.fromEntries(Object.keys(mcp).map((name) => [name, name]));
  for (const [label, given] of [
    ["named", named],
    ["in the body", mcp],
  ]) {
    const bodies = Array.from({ length: 60 }, (_, turn) => JSON.stringify(stepFor(turn, given)));
    const ours = await load([CLI, "serve", "--port", "0", ...flags], bodies);
    const empty = await load(["-e", EMPTY_SERVER], bodies);
    const show = ({ rate, p99 }) => `${Math.round(rate)}/s, p99 ${ms(p99)}`;
    report(
      `Server, 100 tools ${label}, against an empty route`,
      `${show(ours)} / ${show(empty)}`,
      ours.rate / empty.rate,
    );
  }
}
