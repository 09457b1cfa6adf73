// Cases that the gateway must pass on each transport and in each era of the protocol. They run the official client
// against the real command, with a mock server behind it.
import { until } from "../../support/files";
import { gateway, CONNECTIONS } from "../../support/gateway";
import { requestLog, onSdk, textOf } from "../../support/mcp";
import { all, ask, is, rule } from "../../support/plans";

/** The quick tier covers each transport and each era once. The slow tier has the other two combinations. */
export const isQuick = ({ transport, era }: (typeof CONNECTIONS)[number]) =>
  (transport === "stdio") === (era === "legacy");

const ACCEPT = { action: "accept" };

export function transportCases(way: (typeof CONNECTIONS)[number]) {
  test("progress, logs and cancellation pass through, and a changed list is announced", async () => {
    const { path, read } = requestLog();
    const { call, seen, listed, swap } = await gateway(way, { servers: { s: onSdk("--ledger", path) } });
    const onprogress = jest.fn();
    await listed();
    await call("s__test_tool_with_progress", {}, { onprogress });
    expect(onprogress.mock.calls.map(([{ progress }]) => progress)).toEqual([1, 2, 3]);
    await call("s__test_tool_with_logging");
    expect(seen.logs).toEqual(["line 1", "line 2", "line 3"]);

    const controller = new AbortController();
    const waiting = call("s__wait", {}, { signal: controller.signal });
    await until(() => read("wait").length > 0);
    controller.abort();
    await expect(waiting).rejects.toThrow();
    await until(() => read("cancelled").length > 0);

    await swap("toggles", { ask: ["s/send"] });
    await call("s__grow");
    await until(async () => seen.changes > 0);
    expect([await listed(), seen.changes]).toEqual([expect.arrayContaining(["s__grown"]), 1]);
    await swap("toggles", { deny: ["s/erase"] });
    expect(await call("s__erase")).toMatchObject({ isError: true });
    await until(() => seen.changes === 2);
    expect([(await listed()).includes("s__erase"), read("erase")]).toEqual([false, []]);
  });

  test("the verdict ask becomes an elicitation, for calls from the model and from a script", async () => {
    const { path, read } = requestLog();
    const answer = jest.fn();
    const toggles = { ask: ["s/send"], values: { toolMode: "code_mode" } };
    const { call, say, swap } = await gateway({ ...way, answer }, { servers: { s: onSdk("--ledger", path) }, toggles });
    for (const refusal of [{ action: "decline" }, { action: "cancel" }, { ...ACCEPT, content: { approve: false } }]) {
      answer.mockReturnValueOnce(refusal);
      expect(await say("s__send", { say: "no" })).toContain("not approved");
    }
    answer.mockReturnValue(ACCEPT);
    expect(await say("s__send", { say: "a\u202eb" })).toBe("a\u202eb");
    expect(answer.mock.lastCall[0].message).toMatch(/s\/send.*operator.*"say": "a\\u202eb"/s);

    const script = (...names: string[]) => ({
      code: `for (const name of ${JSON.stringify(names)}) text((await tools["mcp__s__" + name]({ say: name })).content[0].text)`,
    });
    if (way.era === "legacy") expect(await say("exec", script("read", "send", "send"))).toBe("read\nsend\nsend");
    else {
      // The script has started a call, so it is not run again. The approval is left for the model's next call.
      const told = await say("exec", script("read", "send", "send"));
      expect(told).toMatch(/^read\n.*needs the user's approval.*has now approved/s);
      expect(told).not.toMatch(/[\da-f]{8}-/);
      expect([await say("s__send", { say: "send" }), answer.mock.calls.length]).toEqual(["send", 5]);
      expect(await say("exec", script("send"))).toBe("send");
    }
    expect(answer).toHaveBeenCalledTimes(6);
    answer.mockReturnValueOnce({ action: "decline" });
    expect(await say("exec", script("send"))).toContain("not approved");

    answer.mockImplementation(() => swap("toggles", { deny: ["s/send"] }).then(() => ACCEPT));
    expect(await call("s__send", { say: "late" })).toMatchObject({ isError: true });
    expect(read().map(({ say }) => say)).toEqual(["a\u202eb", "read", "send", "send"]);
  });

  test("the elicitation shows every rule that asks", async () => {
    const answer = jest.fn().mockReturnValue(ACCEPT);
    const rules = { rules: [{ ...ask("t/outside"), description: "It leaves the company." }] };
    const options = { servers: { s: onSdk() }, toggles: { ask: ["s/send"] }, rules };
    await (await gateway({ ...way, answer }, options)).say("s__send", { say: "yes" });
    const { message } = answer.mock.lastCall[0];
    expect([message.includes("It leaves the company."), message.includes("operator")]).toEqual([true, true]);
  });

  test("search returns definitions without changing the list, and call_tool is judged as its inner call", async () => {
    const writes = all(is("tool.readOnly", false), is("tool.rawName", ["read", "send"], "notIn"));
    const afterReading = all(is("tool.rawName", "send"), is("calledTools", "s/read", "contains"));
    const rules = {
      rules: [
        rule("acme/no-writing", "call", writes, "deny"),
        rule("acme/no-sending", "call", afterReading, "deny", { message: "Not after reading." }),
        rule("acme/hide", "override", is("tool.rawName", "whoami"), "setExposure", { exposure: "hidden" }),
      ],
    };
    const [step, toggles] = [{ model: { supports_search_tool: true } }, { deny: ["s/erase"], ask: ["s/wait"] }];
    const { call, say, listed, seen, swap } = await gateway(way, { servers: { s: onSdk() }, rules, step, toggles });
    const callThrough = (name: unknown, args?: unknown) => say("call_tool", { name, arguments: args });

    expect(await listed()).toEqual(["tool_search", "call_tool"]);
    expect(await callThrough("s__send", { say: "first" })).toBe("first");
    const found = textOf(await call("tool_search", { query: "s__read erase", limit: 1 })).split("\n");
    expect(found.slice(1).map((line) => JSON.parse(line))).toMatchObject([
      { name: "s__read", description: "Does read.", inputSchema: { properties: { say: { type: "string" } } } },
    ]);
    expect([await listed(), seen.changes]).toEqual([["tool_search", "call_tool"], 0]);
    expect(await say("s__read")).toContain("through call_tool");

    expect(await callThrough("s__read", '{"say":"text"}')).toBe("text");
    expect(await callThrough("s__send")).toBe("Not after reading.");
    expect(await callThrough("s__grow")).toContain("Policy does not allow");
    expect(await callThrough("s__erase")).toContain("not available");
    expect(await callThrough("s__whoami")).toContain("cannot be called");
    expect(await callThrough("s__read", { say: 1 })).toContain("must be of the type string");
    expect(await say("call_tool", { name: "s__read", say: "extra" })).toContain("Give only name");
    expect(await callThrough(7)).toContain("name of a tool");
    await swap("toggles", { ask: ["s/read"] });
    expect(await callThrough("s__read")).toContain(
      way.transport === "stdio" ? "does not support elicitation" : "waits for a person's approval",
    );
  });
}
