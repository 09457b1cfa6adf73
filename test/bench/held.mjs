// Prints the heap that prepared catalogs, a plan and its request hold. Each size gets a process of its own, since
// sizes measured in one process would share hidden classes and strings.
import { createPlanner } from "specplan";
import { catalogs, stepFor } from "./catalogs.mjs";
import { heapUsed, prepared } from "./measure.mjs";

const [count, folder] = process.argv.slice(2);
const planner = await createPlanner();
await planner.plan(stepFor(0, prepared(catalogs(20, folder))));
const before = heapUsed();
const plan = await planner.plan(stepFor(0, prepared(catalogs(Number(count), folder))));
globalThis.held = [planner, plan, plan.request()];
console.log(heapUsed() - before);
