import { join } from "node:path";
import { write } from "../../support/files";
import { agent, CLIENTS, rule } from "./support";

const facts = {
  "attributes.user": { type: "string", default: "me" },
  sent: { type: "number", calls: "notes/send", per: "attributes.user" },
};
const policy = {
  facts,
  rules: [
    { ...rule({ "tool.key": "notes/send", sent: { greaterThan: 1 } }), name: "t/limit" },
    rule({ "tool.key": "notes/delete" }),
    rule({ "tool.key": "notes/share" }, "ask"),
    { ...rule({ "action.kind": "shell", calledTools: { contains: "notes/read" } }), name: "t/history" },
  ],
};

describe.each(CLIENTS)("a call from %s through the gateway", (client) => {
  /** An agent whose server `tools` has this command line. */
  async function withServer(commandLine: (rulesFile: string) => string[]) {
    const a = await agent(client, { policy });
    const [command, ...args] = commandLine(a.rulesFile);
    write(join(a.project, ".mcp.json"), { mcpServers: { tools: { command, args } } });
    write(
      join(a.home, ".codex/config.toml"),
      `[mcp_servers.tools]\ncommand = "${command}"\nargs = ${JSON.stringify(args)}`,
    );
    return {
      ...a,
      call: (name: string, input?: object) => a.verdict(a.mcp(`tools/${name}`, input, { command, args })),
    };
  }

  test("is judged and remembered as a call to the tool behind it", async () => {
    const a = await withServer(() => ["specplan", "mcp", "servers.json"]);
    expect(await a.call("notes__delete")).toBe("block");
    expect(await a.call("call_tool", { name: "notes__delete", arguments: {} })).toBe("block");
    expect(await a.call("notes__read")).toBe("run");
    expect(await a.verdict(a.shell("ls"))).toBe("block");
  });

  test("is asked about and added to shared totals only by a gateway that has the same rules", async () => {
    const a = await withServer((rules) => ["node", "/opt/dist/cli/main.js", "mcp", "servers.json", "--rules", rules]);
    for (const name of ["notes__share", "notes__send", "notes__send"]) expect(await a.call(name)).toBe("run");
    expect(await a.store.approvals()).toEqual([]);
  });

  test("is asked about and counted by the hook if the gateway lacks those rules", async () => {
    const a = await withServer(() => ["npx", "specplan", "mcp", "servers.json", "--rules", "other.json"]);
    expect(await a.call("notes__share")).toBe(client === "codex" ? "block" : "ask");
    expect([await a.call("notes__send"), await a.call("notes__send")]).toEqual(["run", "block"]);
  });

  test("is known by the server's name if it has no command, and is not mistaken for another server's", async () => {
    const a = await withServer(() => ["other-proxy", "mcp"]);
    expect(await a.call("notes__delete")).toBe("run");
    expect(await a.verdict(a.mcp("specplan/notes__delete"))).toBe("block");
    expect(await a.verdict(a.mcp("specplan/notes__share"))).toBe("run");
  });
});
