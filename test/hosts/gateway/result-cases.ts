// Result rules in the gateway, on each transport and in each era of the protocol. The server behind the gateway speaks
// the same era as the official client in front of it.
import { until } from "../../support/files";
import { gateway, CONNECTIONS } from "../../support/gateway";
import { talking, textOf } from "../../support/mcp";
import { all, is, rule } from "../../support/plans";

const [EMAIL, CARD, SSN] = ["ann@example.com", 4242424242424242, "078-05-1120"];
const LEAK = /ann@|example\.com|4242|078-05|1120/;
const CUSTOMER = {
  $id: "https://example.test/customer",
  type: "object",
  properties: {
    email: { type: "string", format: "email" },
    card: { type: "integer" },
    ssn: { type: "string", pattern: "^[\\d-]+$" },
    address: { type: "object", required: ["city"] },
    active: { type: "boolean" },
  },
  required: ["email", "card", "ssn", "address", "active"],
  additionalProperties: false,
};
const data = { email: EMAIL, card: CARD, ssn: SSN, address: { city: "Oslo" }, active: true };

const REDACT = { kinds: ["email", "card"], fields: ["ssn", "address"] };
const redact = rule("acme/mask", "result", all(is("tool.rawName", "get")), "redact", REDACT);
const withhold = rule(
  "acme/withhold",
  "result",
  all(is("tool.rawName", "salary"), is("result.text", "active", "regex")),
  "withhold",
  { message: "Ask HR." },
);

export function resultCases(way: (typeof CONNECTIONS)[number]) {
  const servers = {
    crm: talking({ get: CUSTOMER, salary: CUSTOMER }, way.era),
    open: talking({ list: CUSTOMER }, way.era),
  };
  const start = (rules: object[], toggles = {}) => gateway(way, { servers, rules: { rules }, toggles });
  const talk = {
    progress: { progress: 1, total: 2, message: `Reading ${EMAIL}`, _meta: { about: EMAIL } },
    logs: [{ data: `Found ${EMAIL}`, logger: EMAIL }, { data: { rows: [{ ssn: SSN, [EMAIL]: 1 }] } }, { data: CARD }],
  };

  test("a client that checks the output schema accepts a redacted result and a withheld result", async () => {
    const { client, call, seen, swap, log } = await start([]);
    const schemas = async () => (await client.listTools()).tools.map(({ outputSchema }) => outputSchema);
    expect(await schemas()).toEqual([CUSTOMER, CUSTOMER, CUSTOMER]);
    expect((await call("crm__get", { data })).structuredContent).toEqual(data);

    await swap("rules", { rules: [redact, withhold] });
    await until(() => seen.changes === 1);
    const relaxed = { required: CUSTOMER.required, properties: { active: { type: "boolean" } } };
    expect(await schemas()).toEqual([expect.anything(), CUSTOMER, CUSTOMER]);
    expect((await schemas())[0]).toMatchObject(relaxed);
    const masked = await call("crm__get", { data });
    expect(masked.isError).toBeUndefined();
    expect(masked.structuredContent).toMatchObject({ address: "[redacted]", active: true });
    expect(JSON.parse(textOf(masked))).toEqual(masked.structuredContent);
    const withheld = await call("crm__salary", { data });
    expect(withheld).toMatchObject({ isError: true, content: [{ text: expect.stringContaining("Ask HR.") }] });
    expect((await call("open__list", { data })).structuredContent).toEqual(data);

    const calls = () => log().filter(({ msg }) => msg === "call");
    await until(() => calls().length === 4);
    expect(calls().map((line) => [line.resultRules, line.withheld])).toEqual([
      [undefined, undefined],
      [["acme/mask"], undefined],
      [["acme/withhold"], true],
      [undefined, undefined],
    ]);
    expect(JSON.stringify([masked, withheld, log()])).not.toMatch(/ann@|42424242|078-05/);
  });

  test("progress, log messages and errors are redacted, or dropped if the result could be withheld", async () => {
    const { call, seen, log } = await start([redact, withhold]);
    const progressOf = async (name: string) => {
      const onprogress = jest.fn();
      await call(name, talk, { onprogress });
      return onprogress.mock.calls.flat();
    };
    expect(await progressOf("crm__get")).toEqual([
      { progress: 1, total: 2, message: expect.stringMatching(/^Reading \[redacted/) },
    ]);
    expect(seen.logs).toHaveLength(3);
    const failed = await call("crm__get", { error: { message: `No ${EMAIL}`, data } });
    expect(failed).toMatchObject({ isError: true, content: [{ text: expect.stringContaining("No [redacted") }] });
    const blank = await call("crm__get", { error: { message: "", data } });
    expect(JSON.stringify([seen, failed, blank])).not.toMatch(LEAK);

    expect(await progressOf("crm__salary")).toEqual([{ progress: 1, total: 2 }]);
    // A later message may quote the result that was withheld.
    await progressOf("crm__get");
    expect(seen.logs).toHaveLength(3);
    expect(await progressOf("open__list")).toEqual([talk.progress]);
    expect(seen.logs.slice(3)).toEqual(talk.logs.map((each) => each.data));
    expect(JSON.stringify(log())).not.toMatch(/ann@/);
  });

  test("a rule that is added during a call applies to the rest of its progress", async () => {
    const { call, swap, seen } = await start([]);
    const [messages, controller] = [[] as string[], new AbortController()];
    const options = { onprogress: ({ message }: any) => messages.push(message), signal: controller.signal };
    const running = call("crm__get", { ...talk, repeat: true }, options).catch(() => undefined);
    await until(() => messages.length > 0);
    await swap("rules", { rules: [redact] });
    await until(() => !LEAK.test(JSON.stringify([messages.slice(-3), seen.logs.slice(-3)])));
    controller.abort();
    await running;
    expect([messages[0], JSON.stringify(seen.logs.slice(-3))]).toEqual([
      `Reading ${EMAIL}`,
      expect.not.stringMatching(LEAK),
    ]);
  });

  test("search gives the relaxed schema, and call_tool and scripts get only the redacted result", async () => {
    const defer = rule("acme/defer", "override", all(is("tool.server", "crm")), "setExposure", {
      exposure: "deferred",
    });
    const { call, say, seen, listed } = await start([redact, withhold, defer], { values: { toolMode: "code_mode" } });
    expect(await listed()).toContain("call_tool");
    const found = (await say("tool_search", { query: "crm__get" })).split("\n").find((line) => line.includes("__get"));
    expect(JSON.parse(found!).outputSchema.properties.card).toEqual({ type: ["integer", "string"] });
    const masked = await call("call_tool", { name: "crm__get", arguments: { data } });
    expect([masked.isError, masked.structuredContent.active]).toEqual([undefined, true]);
    const withheld = await call("call_tool", { name: "crm__salary", arguments: { data } });
    expect([withheld.isError, withheld.structuredContent]).toEqual([true, undefined]);

    // The script reverses each result, so only redaction before the script can keep the data from the client.
    const code = `for (const name of ["get", "salary"]) {
      const result = await tools["mcp__crm__" + name](${JSON.stringify({ data, logs: talk.logs })});
      text([...JSON.stringify(result)].reverse().join(""));
      globalThis.notify?.(JSON.stringify(result));
    }`;
    const output = [...(await say("exec", { code }))].reverse().join("");
    expect(output).toMatch(/Ask HR\..*\[redacted/s);
    expect(JSON.stringify([masked, withheld, output, seen])).not.toMatch(LEAK);
  });
}
