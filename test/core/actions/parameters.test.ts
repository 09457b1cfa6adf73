import type { ActionDefinition } from "../../../src/core/actions/types";
import { read, SHELL } from "./support";

const WRITE: ActionDefinition = { kind: "write", paths: "from", writes: ["to", "also"], patch: "patch" };
const FETCH: ActionDefinition = { kind: "fetch", urls: "url" };
const MCP: ActionDefinition = { kind: "mcp", paths: ["path", "source"], urls: ["url", "source"] };

test("a written path is also a path", () => {
  const args = { from: "~/a", to: ["b", "/c/../d"], also: null };
  expect(read("paths", WRITE, args)).toBe("/d b ~/a");
  expect(read("writes", WRITE, args)).toBe("/d b");
  expect(read("deletes", WRITE, args)).toBe("");
});

test("a parameter of the wrong type makes only the facts that depend on it unknown", () => {
  expect(["paths", "writes", "hosts"].map((key) => read(key, WRITE, { from: 1, to: "a" }))).toEqual([
    "unknown",
    "a",
    "",
  ]);
  for (const key of ["command", "paths", "writes", "deletes", "hosts"])
    expect(read(key, SHELL, { command: ["ls"] })).toBe("unknown");
  expect(read("kind", SHELL, { command: 1 })).toBe("shell");
  expect(read("command", SHELL, {})).toBe("");
});

test("a script for another interpreter is quoted", () => {
  const definition = { ...SHELL, interpreter: "powershell -Command" };
  expect(read("command", definition, { command: "echo 'a'" })).toBe("powershell -Command 'echo '\\''a'\\'''");
});

test("for an MCP tool, what cannot be a path is skipped", () => {
  const args = { path: [1, {}, "a", "two\nlines", "x".repeat(5_000), "file:///b"], source: "https://a.example/.env" };
  expect(read("paths", MCP, args)).toBe("/b a");
  expect(read("hosts", MCP, args)).toBe("a.example");
});

test("every file of a patch counts", () => {
  const patch = [
    "*** Begin Patch",
    "  *** Add File: a b \u0085",
    "+*** Add File: text",
    "\u0085*** Update File: ../c",
    "*** Move to: /d",
    "@@",
    "*** Delete File: e",
    "*** End Patch",
  ].join("\r\n");
  expect(read("writes", WRITE, { patch })).toBe("/d a b e ~/c");
});

test("a patch's path also counts without its tabs and carriage returns, which Codex drops", () => {
  expect(read("writes", WRITE, { patch: "*** Add File: .e\tn\rv" })).toBe(".e\tn\rv .env");
  expect(read("writes", WRITE, { patch: "*** Add File: \t/a" })).toBe("\t/a a");
});

test.each([
  ["https://A.example.:8/x?next=https://b.example", "a.example"],
  ["Compare (https://a.example), <http://b.example/x> and https://c.example.", "a.example b.example c.example"],
  ["a.example/x", "a.example"],
  ["https:a.example", "a.example"],
  ["https://a.example\t.b.example", "a.example a.example.b.example"],
  ["https://a.example @b.example", "a.example b.example"],
  ["https://a.example).b.example", "a.example a.example).b.example"],
  ["https://a.example:x@b.example", "unknown"],
  ["https://a.example\\@b.example", "unknown"],
  ["see https:\\\\b.example", "unknown"],
  ["see https:///b.example", "unknown"],
  ["no address here", ""],
])("hosts of %j", (url, hosts) => expect(read("hosts", FETCH, { url })).toBe(hosts));

test("a file URL is a path", () => {
  expect(read("paths", FETCH, { url: "Summarise file:///etc/hosts" })).toBe("/etc/hosts");
});
