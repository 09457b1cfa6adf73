// The gateway in front of the MCP project's own filesystem, memory and everything servers.
import { realpathSync } from "node:fs";
import { join } from "node:path";
import { folder, until } from "../../support/files";
import { gateway, CONNECTIONS } from "../../support/gateway";
import { fromNpm } from "../../support/mcp";

describe.each(CONNECTIONS)("$transport, $era", (way) => {
  test("tools and results pass through, and a denied tool is neither listed nor run", async () => {
    const root = realpathSync(folder({ "note.txt": "Buy milk." }));
    const memory = { ...fromNpm("memory"), env: { MEMORY_FILE_PATH: join(root, "memory.jsonl") } };
    const servers = { files: fromNpm("filesystem", root), memory, everything: fromNpm("everything") };
    const { client, call, say, log } = await gateway(way, { servers, toggles: { deny: ["files/write_*"] } });

    const { tools } = await client.listTools();
    const byName = new Map(tools.map((tool) => [tool.name, tool]));
    expect(byName.get("files__read_text_file")).toMatchObject({
      title: "Read Text File",
      annotations: { readOnlyHint: true },
      outputSchema: { required: ["content"] },
    });
    for (const name of ["files__write_file", "everything__simulate-research-query", "tool_search", "call_tool"])
      expect(byName.has(name)).toBe(false);

    const path = join(root, "note.txt");
    expect(await call("files__write_file", { path, content: "A secret." })).toMatchObject({ isError: true });
    expect((await call("files__read_text_file", { path })).structuredContent).toEqual({ content: "Buy milk." });
    expect((await call("memory__read_graph")).structuredContent).toEqual({ entities: [], relations: [] });
    expect((await call("everything__get-tiny-image")).content).toContainEqual(
      expect.objectContaining({ type: "image" }),
    );
    expect(await say("everything__get-sum", { a: 2 })).toContain("b is missing");

    const calls = () => log().filter(({ msg }) => msg === "call");
    await until(() => calls().length === 5);
    expect(calls().slice(0, 2)).toMatchObject([
      { caller: "local", tool: "files/write_file", decision: "deny", rule: "toggles/deny", ran: false },
      { tool: "files/read_text_file", decision: "allow", revision: expect.stringMatching(/^\w{16}$/), ran: true },
    ]);
    expect(JSON.stringify(log())).not.toMatch(/secret|note\.txt/);
  });
});
