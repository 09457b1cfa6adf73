// Prints the milliseconds of a process's very first plan, and of parsing the catalogs before it.
import { readFileSync } from "node:fs";
import { createPlanner } from "specplan";
import { stepFor } from "./catalogs.mjs";

const text = readFileSync(process.argv[2], "utf8");
const planner = await createPlanner();
// Otherwise the garbage of start-up may be collected during the parse, which would flatter the ratio.
globalThis.gc();
const start = performance.now();
const mcp = JSON.parse(text);
const parsed = performance.now();
(await planner.plan(stepFor(0, mcp))).request();
console.log(JSON.stringify({ plan: performance.now() - parsed, parse: parsed - start }));
