import { readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { write } from "../../support/files";
import { agent, CLIENTS, recorded, recording, rule } from "./support";

const TOKEN = `ghp_${"a1B2".repeat(9)}`;
const onResults = (type: string, params?: object, when: object = { "tool.key": { glob: "*" } }) => ({
  rules: [rule(when, type, params, "result")],
});
const [MASKING, WITHHOLDING] = [onResults("redact", { kinds: ["secret"] }), onResults("withhold")];

/** The text with which the client replaces the output. */
const replacementIn = ({ json }: any) =>
  json.decision === "block"
    ? json.reason
    : JSON.stringify(json.hookSpecificOutput.updatedToolOutput ?? json.hookSpecificOutput.updatedMCPToolOutput);

describe.each(CLIENTS)("result rules in %s", (client) => {
  test("mask the output of a command and of an MCP tool, and leave a clean output alone", async () => {
    const a = await agent(client, { policy: MASKING });
    for (const call of [a.shell("printenv"), a.mcp("vault/get")]) {
      const reply = await a.run(call, `before ${TOKEN} after`);
      expect(replacementIn(reply)).toMatch(/before \[.+\] after/);
      expect(reply.stdout).not.toContain(TOKEN);
    }
    expect(await a.run(a.shell("ls"), "a.txt")).toMatchObject({ stdout: "", exitCode: 0 });
  });

  test("read and mask the fields of an MCP tool's JSON", async () => {
    const when = { "result.vip": true };
    const policy = {
      facts: { "result.vip": { type: "boolean" } },
      ...onResults("redact", { fields: ["phone"] }, when),
    };
    const a = await agent(client, { policy });
    expect(replacementIn(await a.run(a.mcp("crm/get"), '{"vip":true,"phone":"555 0100"}'))).not.toContain("555");
    expect((await a.run(a.mcp("crm/get"), '{"vip":false,"phone":"555 0100"}')).stdout).toBe("");
  });

  test("withhold an output, also of a call that began before the hook was installed", async () => {
    const a = await agent(client, { policy: WITHHOLDING });
    for (const reply of [await a.run(a.shell("ls"), "plans"), await a.after(a.mcp("crm/get"), "plans")]) {
      expect(replacementIn(reply)).toContain("the policy withholds its result");
      expect(reply.stdout).not.toContain("plans");
    }
  });

  test("label the conversation by what a call did", async () => {
    const labelling = rule({ "action.hosts": { contains: "example.com" } }, "label", { name: "web" }, "result");
    const denying = rule({ "conversation.labels": { contains: "web" }, "action.kind": "mcp" });
    const a = await agent(client, { policy: { rules: [labelling, denying] } });
    await a.run(a.mcp("mail/send"));
    await a.run(a.shell("curl https://example.com/page"));
    expect(await a.verdict(a.mcp("mail/send"))).toBe("block");
  });

  test("withhold an output that cannot be checked", async () => {
    const a = await agent(client, { policy: MASKING });
    const call = a.shell("printenv");
    await a.before(call);
    write(a.rulesFile, "{");
    const reply = await a.after(call, TOKEN);
    expect(replacementIn(reply)).toContain("could not check");
    expect(reply.stdout).not.toContain(TOKEN);
  });
});

describe("Claude Code", () => {
  const outputs = recorded("claude").filter(({ event }) => event === "PostToolUse");
  const shapeOf = (value: unknown) =>
    JSON.stringify(value, (key, item) => (typeof item === "string" && key !== "type" && key !== "status" ? "" : item));

  test("gets each masked output in the tool's own shape, even if the pattern matches a constant or a number", async () => {
    const a = await agent("claude", { policy: onResults("redact", { pattern: "[aeiou0-9]" }) });
    for (const { payload } of outputs.filter(({ payload }) => /[aeiou]/.test(payload.tool_response.stdout ?? "a"))) {
      const replacement = replacementIn(await a.send(payload));
      expect(shapeOf(JSON.parse(replacement))).toBe(shapeOf(payload.tool_response));
      expect(replacement).not.toMatch(/alpha|beta|Done|did/);
    }
  });

  test("gets none of a withheld output", async () => {
    const a = await agent("claude", { policy: WITHHOLDING });
    for (const { payload } of outputs) {
      const { stdout } = await a.send(payload);
      expect(stdout).toContain("the policy withholds its result");
      expect(stdout).not.toMatch(/"hi"|alpha|beta|gamma|Done|did /);
    }
  });

  test.each([
    [MASKING, /^start \[.+\]$/],
    [WITHHOLDING, /withholds its result/],
  ])("has the file changed in which it saved a large output, and no other file", async (policy, expected) => {
    const a = await agent("claude", { policy });
    const saved = (name: string) => write(join(a.home, "s1/tool-results", name), `start ${TOKEN}`);
    const [ofShell, ofMcp, other] = ["a.txt", "mcp-b.txt", "../other.txt"].map(saved) as [string, string, string];
    const [link, transcript_path] = [`${ofMcp}.link`, join(a.home, "s1.jsonl")];
    symlinkSync(other, link);
    const tool_response = { stdout: "start", stderr: "", persistedOutputPath: ofShell };
    await a.after(a.shell("cat big"), "", { transcript_path, tool_response });
    for (const path of [ofMcp, other, link, `${a.home}/s1/tool-results/../other.txt`])
      await a.after(a.mcp("crm/get"), "", { transcript_path, tool_response: `Output has been saved to ${path}.\n` });
    for (const file of [ofShell, ofMcp]) expect(readFileSync(file, "utf8")).toMatch(expected);
    expect(readFileSync(other, "utf8")).toContain(TOKEN);
  });

  test("cannot replace the output of a failed call, so the user is told", async () => {
    const a = await agent("claude", { policy: MASKING });
    const { json } = await a.send({ ...recording("claude", "shell-fails", /Failure/), error: `Exit code 1\n${TOKEN}` });
    expect(json).toEqual({ systemMessage: expect.stringContaining("t/redact") });
    expect(a.decisions()).toMatchObject([{ decision: "exposed" }]);
  });
});

test.each(["claude", "gemini"] as const)("a command that fails in %s is an error to rules", async (client) => {
  const a = await agent(client, { policy: onResults("label", { name: "failed" }, { "result.isError": true }) });
  const labels = async () => (await a.store.conversations()).conversations.flatMap((each) => each.labels);
  await a.send(recording(client, "shell", /Post|After/));
  expect(await labels()).toEqual([]);
  await a.send(recording(client, "shell-fails", /Post|After/));
  expect(await labels()).toEqual(["failed"]);
});
