import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { createPlanner } from "specplan";
import { catalogs, newStepFor, stepFor } from "./catalogs.mjs";
import { heapUsed, mb, ms, prepared, report, saved, sideBySide } from "./measure.mjs";

const HELD = fileURLToPath(new URL("held.mjs", import.meta.url));
const MODES = ["direct", "code_mode", "code_mode_only"];
const planning =
  (planner, mcp, model, more, step = newStepFor) =>
  async (turn) =>
    (await planner.plan({ ...step(turn, mcp, model), ...more })).request();

async function againstParsing(folder, work, step, most) {
  const plain = catalogs(1000, folder);
  const text = JSON.stringify(plain);
  const mcp = prepared(plain);
  const cases = [
    ...MODES.map((mode) => ["codex-0.163", mode, { tool_mode: mode }]),
    ["codex-0.163", "with search", { supports_search_tool: true }],
    ...MODES.map((mode) => ["portable", `${mode}, Chat`, { tool_mode: mode }, { provider: { api: "chat" } }]),
  ];
  for (const [pack, label, model, more] of cases) {
    const planner = await createPlanner({ rules: [pack] });
    const [plan, parse] = await sideBySide([planning(planner, mcp, model, more, step), () => JSON.parse(text)]);
    report(`${work}, ${pack}, ${label}`, `${ms(plan)} / ${ms(parse)} to parse ${mb(text.length)}`, plan / parse, {
      most,
    });
  }
}

export const newSteps = (folder) => againstParsing(folder, "A new step", newStepFor, 0.5);
export const seenSteps = (folder) => againstParsing(folder, "A step seen before", stepFor, 0.1);

export async function manyRules(folder) {
  const plain = catalogs(1000, folder);
  const keys = Object.entries(plain).flatMap(([server, { tools }]) => tools.map(({ name }) => `${server}/${name}`));
  const rules = Array.from({ length: 200 }, (_, index) => ({
    name: `bench/${index}`,
    phase: index % 2 ? "admission" : "override",
    conditions: { all: [{ fact: "tool.key", operator: "equal", value: keys[index * 5] }] },
    event: index % 2 ? { type: "deny" } : { type: "setExposure", params: { exposure: "directModelOnly" } },
  }));
  const mcp = prepared(plain);
  const planners = [await createPlanner({ rules: [saved("many.json", { rules })] }), await createPlanner()];
  const [more, fewer] = await sideBySide(planners.map((planner) => planning(planner, mcp)));
  report("With 200 more rules that each name a tool", `${ms(more)} / ${ms(fewer)} without`, more / fewer, { most: 2 });
}

export async function first(folder) {
  const text = JSON.stringify(catalogs(1000, folder));
  for (const mode of MODES) {
    let planner, mcp;
    const setUp = async () => {
      planner = await createPlanner();
      mcp = JSON.parse(text);
    };
    const jobs = [setUp, (turn) => planning(planner, mcp, { tool_mode: mode })(turn), () => JSON.parse(text)];
    const [, plan, parse] = await sideBySide(jobs, { rounds: 11, warmUp: 2 });
    report(`First plan of a new planner, plain tools, ${mode}`, `${ms(plan)} / ${ms(parse)} to parse`, plan / parse, {
      most: 20,
    });
  }
}

export async function scale(folder) {
  const counts = [10_000, 1000];
  const planner = await createPlanner();
  const jobs = counts.map((count) => planning(planner, prepared(catalogs(count, folder))));
  const [large, small] = await sideBySide(jobs, { rounds: 40, warmUp: 10 });
  report("10,000 tools against 1,000: time", `${ms(large)} / ${ms(small)}`, large / small, { most: 15 });
  const held = counts.map((count) =>
    Number(execFileSync(process.execPath, ["--expose-gc", HELD, `${count}`, folder ?? ""])),
  );
  report("10,000 tools against 1,000: heap held", held.map(mb).join(" / "), held[0] / held[1], { most: 12 });
}

export async function tenants(folder) {
  const layer = {
    facts: { "attributes.tenant": { type: "string" }, "attributes.allowed": { type: "string[]" } },
    phase: "admission",
    rules: [
      {
        name: "bench/blocked",
        conditions: { fact: "attributes.tenant", operator: "equal", value: "blocked" },
        event: { type: "deny" },
      },
      {
        name: "bench/allowed",
        conditions: { fact: "tool.key", operator: "not:glob", value: { fact: "attributes.allowed" } },
        event: { type: "deny" },
      },
    ],
  };
  const planner = await createPlanner({ rules: ["portable", saved("tenants.json", layer)] });
  const mcp = prepared(catalogs(20, folder));
  const heaps = [];
  for (let turn = 1; turn <= 100_000; turn++) {
    await planner.plan({ mcp, attributes: { tenant: `tenant-${turn}`, allowed: ["server0/get_*", `own-${turn}/*`] } });
    if (turn === 10_000 || turn === 100_000) heaps.unshift(heapUsed());
  }
  report("Heap after 100,000 tenants, against 10,000", heaps.map(mb).join(" / "), heaps[0] / heaps[1], { most: 1.05 });
}
