// Result rules for what a server says outside any call: late log messages, and the stderr of a server that has died.
import { file, until } from "../../support/files";
import { gateway, httpGateway } from "../../support/gateway";
import { stdio, talking } from "../../support/mcp";
import { all, is, rule } from "../../support/plans";

const STDIO = { transport: "stdio" };
const mask = (conditions: unknown, params: object) => rule("acme/mask", "result", conditions, "redact", params);
const withhold = rule("acme/withhold", "result", all(is("tool.key", "hr/salary")), "withhold");
const server = talking({ get: null, salary: null }, "legacy");
const dyingAtStart = (stderr: string) => ({
  command: process.execPath,
  args: [file(`process.stderr.write(${JSON.stringify(stderr)}, () => process.exit(1));`, "dying.cjs")],
});

async function errorOf(log: () => any[], name: string): Promise<string> {
  const find = () => log().find((line) => line.server === name && line.status === "failed");
  await until(() => find() !== undefined);
  return find().error;
}

test("a log message outside a call gets the rules of every tool of its server", async () => {
  const rules = [mask(all(is("tool.key", "crm/salary")), { kinds: ["email"] }), withhold];
  const { call, seen } = await gateway(STDIO, { servers: { crm: server, hr: server }, rules: { rules } });
  await call("hr__get", { laterLog: { data: "Ann earns 90,000." } });
  await call("crm__get", { laterLog: { data: ["ann@example.com"], logger: "for ann@example.com" } });
  await until(() => seen.logs.length > 0);
  await call("hr__get");
  expect([seen.logs, seen.loggers]).toEqual([[["[redacted:email]"]], ["for [redacted:email]"]]);
});

test("a denied tool does not bring the rules of other servers to its server's log messages", async () => {
  const setup = { servers: { crm: server }, rules: { rules: [withhold] }, toggles: { deny: ["crm/salary"] } };
  const { call, seen } = await gateway(STDIO, setup);
  await call("crm__get", { laterLog: { data: "Later." } });
  await until(() => seen.logs.length > 0);
  expect(seen.logs).toEqual(["Later."]);
});

test("if the call decides what is masked, the tool has no output schema, and its progress has no text", async () => {
  const facts = { "arguments.hide": { type: "string[]" } };
  const rules = { facts, rules: [mask(all(), { fields: { fact: "arguments.hide" } })] };
  const crm = talking({ get: { type: "object", properties: { pay: { type: "number" } } } });
  const { client, call } = await gateway(STDIO, { servers: { crm }, rules });
  expect((await client.listTools()).tools[0]).not.toHaveProperty("outputSchema");
  const onprogress = jest.fn();
  const args = { hide: ["pay"], data: { pay: 9 }, progress: { progress: 1, message: "pay: 9" } };
  expect((await call("crm__get", args, { onprogress })).structuredContent).toEqual({ pay: "[redacted]" });
  expect(onprogress.mock.calls).toEqual([[{ progress: 1 }]]);
});

test("the stderr of a server that does not start is redacted before it is cut, and that of a called server is left out", async () => {
  const rules = [mask(all(), { pattern: "BEGIN[^.]*END|licence", fields: ["ssn"] }), withhold];
  const servers = {
    crm: dyingAtStart(`BEGIN${"\nhidden".repeat(2_000)} END\n{"ssn":"078-05-1120"}\nOut of memory`),
    long: dyingAtStart(`BEGIN${" hidden".repeat(50_000)} END\nOut of memory`),
    hr: server,
    broken: stdio("crash"),
  };
  const { call, log } = await gateway(STDIO, { servers, rules: { rules } });
  const results = await Promise.all([call("crm__get"), call("hr__get", { stderr: "Ann earns 90,000." })]);
  expect(JSON.stringify(results)).not.toMatch(/hidden|078|earns/);
  expect(await errorOf(log, "crm")).toMatch(/Its last output: \[redacted\] {"ssn":"\[redacted\]"} Out of memory$/);
  expect(await errorOf(log, "long")).toMatch(/Its last output: Out of memory$/);
  expect(await errorOf(log, "hr")).not.toContain("earns");
  expect(await errorOf(log, "broken")).toMatch(/Its last output: no \[redacted\] key$/);
});

test("a client's progress gets the rules of its own caller, and the log gets those of every caller", async () => {
  const rules = {
    facts: { "attributes.role": { type: "string" } },
    rules: [mask(all(is("attributes.role", "support")), { kinds: ["email"] })],
  };
  const callers = { a: { attributes: { role: "admin" } }, b: { attributes: { role: "support" } } };
  const servers = { crm: server, broken: dyingAtStart("Lost ann@example.com") };
  const { join, log, ask } = await httpGateway({ servers, rules, callers });
  const [admin, support] = await Promise.all([join({ token: "a" }), join({ token: "b" })]);
  const onprogress = jest.fn();
  for (const { call } of [admin, support])
    await call("crm__get", { progress: { progress: 1, message: "ann@example.com" } }, { onprogress });
  expect(onprogress.mock.calls.map(([{ message }]) => message)).toEqual(["ann@example.com", "[redacted:email]"]);
  expect(await errorOf(log, "broken")).toMatch(/Lost \[redacted:email\]$/);
  const metrics = await ask("/metrics", undefined, { authorization: "Bearer a" });
  expect(metrics.text).toContain('specplan_result_rulings_total{rule="acme/mask"} 1');
});
