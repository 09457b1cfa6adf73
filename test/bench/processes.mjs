import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { Agent, request } from "node:http";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { catalogs, newStepFor, stepFor } from "./catalogs.mjs";
import { ms, quantile, report, saved, sideBySide } from "./measure.mjs";

const CLI = fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url));
const COLD = fileURLToPath(new URL("cold.mjs", import.meta.url));
const CONNECTIONS = 8;
const BARE_SERVER = `const app = require("fastify")(); const answer = require("node:fs").readFileSync(process.argv[1]);
app.post("/v1/plan", (_, reply) => reply.type("application/json").send(answer));
app.listen({ host: "127.0.0.1", port: 0 }).then((url) => console.log(JSON.stringify({ url })));`;

export function cold(folder) {
  const file = saved("cold.json", catalogs(1000, folder));
  const runs = Array.from({ length: 11 }, () =>
    JSON.parse(execFileSync(process.execPath, ["--expose-gc", COLD, file])),
  );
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
async function load(args, path, bodyOf) {
  const child = spawn(process.execPath, args, { stdio: ["ignore", "pipe", "inherit"] });
  const lines = createInterface({ input: child.stdout });
  const { url } = JSON.parse((await once(lines, "line"))[0]);
  lines.close();
  child.stdout.resume();
  const agent = new Agent({ keepAlive: true });
  let turn = 0;
  const drive = async (seconds) => {
    const times = [];
    const end = performance.now() + seconds * 1000;
    const client = async () => {
      for (let start; (start = performance.now()) < end; times.push(performance.now() - start)) {
        const sent = request(url + path, {
          method: "POST",
          agent,
          headers: { "content-type": "application/json" },
        });
        const [response] = await once(sent.end(bodyOf(turn++)), "response");
        if (response.statusCode !== 200) throw new Error(`The server answered ${response.statusCode}.`);
        await once(response.resume(), "end");
      }
    };
    await Promise.all(Array.from({ length: CONNECTIONS }, client));
    return { rate: times.length / seconds, p99: quantile(times, 0.99) };
  };
  try {
    const answer = await fetch(url + path, {
      method: "POST",
      headers: { "content-type": "application/json" },
      body: bodyOf(0),
    });
    const json = await answer.json();
    await drive(2);
    return { ...(await drive(4)), json };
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
  const seen = (given) => {
    const bodies = Array.from({ length: 60 }, (_, turn) => JSON.stringify(stepFor(turn, given)));
    return (turn) => bodies[turn % bodies.length];
  };
  const unseen = (turn) => JSON.stringify({ ...newStepFor(turn, mcp), mcp: named });
  for (const [label, query, bodyOf, least] of [
    ["fields=request, steps seen before, 100 named tools", "?fields=request", seen(named), 0.3],
    ["fields=request, new steps, 100 named tools", "?fields=request", unseen],
    ["fields=request, steps seen before, 100 tools in the body", "?fields=request", seen(mcp)],
    ["whole plans, steps seen before, 100 named tools", "", seen(named)],
  ]) {
    const ours = await load([CLI, "serve", "--port", "0", ...flags], `/v1/plan${query}`, bodyOf);
    const bare = await load(["-e", BARE_SERVER, saved("answer.json", ours.json)], "/v1/plan", bodyOf);
    const show = ({ rate, p99 }) => `${Math.round(rate)}/s, p99 ${ms(p99)}`;
    report(`Server, ${label}`, `${show(ours)} / ${show(bare)} bare`, ours.rate / bare.rate, { least });
  }
}
