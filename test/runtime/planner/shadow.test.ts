import { createPlanner } from "../../../src";
import { file, write } from "../../support/files";
import { all, ask, deny, failure, is, layer, rule, server } from "../../support/plans";

const mcp = { s: server("get", "put", "drop") };
const facts = { "attributes.role": { type: "string", default: "" } };
const NO_PUT = deny("acme/no-put", is("attributes.role", "guest"), is("tool.key", "s/put"));
const NO_DROP = deny("acme/no-drop", is("tool.key", "s/drop"));
const stack = (...rules: object[]) => ["portable", { facts, rules }];
const as = (role: string) => ({ mcp, attributes: { role } });

test("a shadow counts what would change, by tool and rule, and does not affect real plans", async () => {
  const alone = await createPlanner({ rules: stack(NO_DROP) });
  const planner = await createPlanner({ rules: stack(NO_DROP), shadow: { rules: stack(NO_PUT) } });
  for (const role of ["guest", "admin", "guest"])
    expect(JSON.stringify(await planner.plan(as(role)))).toBe(JSON.stringify(await alone.plan(as(role))));
  expect(await planner.shadowReport()).toMatchObject({
    ...{ plans: 3, differing: 3, errors: 0, skipped: 0, revision: alone.revision },
    changes: [
      { tool: "s/drop", change: "widened", rule: "acme/no-drop", count: 3 },
      { tool: "s/put", change: "narrowed", rule: "acme/no-put", count: 2 },
    ],
  });
  expect(await alone.shadowReport()).toMatchObject({ plans: 0, changes: [], shadowRevision: null });
});

test("a shadow uses the live toggles unless it has its own, and a toggles function is called once per step", async () => {
  const given = jest.fn(() => ({ deny: ["s/get"] }));
  const options = { rules: "portable", toggles: [{ deny: ["s/drop"] }, given] };
  const changesUnder = async (shadow: object) => {
    const planner = await createPlanner({ ...options, shadow });
    await planner.plan({ mcp });
    const { changes, otherChanges } = await planner.shadowReport();
    return [...changes, ...otherChanges].map(({ tool, change }) => `${tool} ${change}`).sort();
  };
  expect(await changesUnder({ rules: stack(ask("acme/ask", is("tool.key", "s/put"))) })).toEqual(["s/put narrowed"]);
  expect(await changesUnder({ toggles: { deny: ["s/get"] } })).toEqual(["s/drop widened"]);
  expect(given).toHaveBeenCalledTimes(2);
});

test("a changed tool definition is a difference, but neither widens nor narrows", async () => {
  const planner = await createPlanner({
    rules: "portable",
    shadow: { rules: stack(rule("acme/words", "override", is("tool.key", "s/get"), "patch", { description: "New." })) },
  });
  await planner.plan({ mcp });
  const { differing, changes, otherChanges } = await planner.shadowReport();
  expect([differing, changes, otherChanges]).toEqual([
    1,
    [],
    [expect.objectContaining({ tool: "s/get", change: "reworded" })],
  ]);
});

test("a candidate that fails is counted, and the report has no data from the step", async () => {
  const fails = rule("acme/stop", "verdict", all(), "fail", { message: "Not for {{attributes.role}}." });
  const planner = await createPlanner({ rules: "portable", shadow: { rules: stack(fails) } });
  expect((await planner.plan(as("secret"))).entries).toHaveLength(3);
  const report = await planner.shadowReport();
  expect(report).toMatchObject({
    plans: 1,
    errors: 1,
    failures: [{ code: "policy_failure", rule: "acme/stop", count: 1 }],
  });
  expect(JSON.stringify(report)).not.toContain("secret");
});

test("a shadow runs after the real plan is returned, on a copy of the step", async () => {
  const planner = await createPlanner({ rules: "portable", shadow: { rules: stack(NO_PUT) } });
  const [step, seen] = [as("guest"), jest.fn()];
  await planner.on("shadowStep", seen).plan(step);
  step.attributes.role = "admin";
  expect(seen).not.toHaveBeenCalled();
  expect((await planner.shadowReport()).differing).toBe(1);
});

test("a sample takes its share of each kind of step, and the queue is bounded", async () => {
  const planner = await createPlanner({ rules: "portable", shadow: { rules: stack(NO_PUT), sample: 0.5 } });
  for (let at = 0; at < 200; at++) await planner.plan(as(at % 2 ? "guest" : "admin"));
  const { plans, differing } = await planner.shadowReport();
  expect([Math.abs(plans - 100) < 4, Math.abs(differing - 50) < 4]).toEqual([true, true]);

  const flooded = await createPlanner({ rules: "portable", shadow: {} });
  const large = { attributes: { text: "x".repeat(4 << 20) } };
  for (let at = 0; at < 20; at++) await flooded.plan(large);
  expect(await flooded.shadowReport()).toMatchObject({ plans: 16, skipped: 4 });
  await flooded.plan(large);
  expect(await flooded.shadowReport()).toMatchObject({ plans: 17, skipped: 4 });
});

test("counts restart when a policy changes, and an invalid candidate does not affect the live policy", async () => {
  const path = layer([NO_DROP]);
  const planner = await createPlanner({ rules: "portable", shadow: { rules: ["portable", path] } });
  const errors: unknown[] = [];
  await planner.on("shadowError", (error) => errors.push(error)).plan({ mcp });
  write(path, "{");
  expect((await planner.reload()).lastError).toBeNull();
  await planner.plan({ mcp });
  expect(await planner.shadowReport()).toMatchObject({ differing: 2, lastError: errors[0] });
  write(path, { rules: [] });
  await planner.reload();
  await planner.plan({ mcp });
  expect(await planner.shadowReport()).toMatchObject({ plans: 1, differing: 0, changes: [], lastError: null });
});

test("a candidate that does not load, or an invalid sample, is refused at the start", async () => {
  expect((await failure(createPlanner({ shadow: { toggles: file({ deni: [] }) } }))).code).toBe("invalid_policy");
  expect((await failure(createPlanner({ shadow: { sample: 5 } }))).message).toContain("shadow.sample");
});
