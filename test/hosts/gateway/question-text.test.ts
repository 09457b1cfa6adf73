// What a person reads in an approval, and in a server's question.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { formOf } from "../../../src/hosts/gateway/asking/approval";
import { namesFolder } from "../../../src/hosts/gateway/asking/named-folders";
import {
  answerForServer,
  elicitationForClient,
  samplingForClient,
} from "../../../src/hosts/gateway/asking/question-text";
import { protectNumbers } from "../../../src/util/exact-numbers";
import { folder, ROOT } from "../../support/files";
import { accept, form, labelOf, link, SAMPLE } from "./question-cases";

const { values } = JSON.parse(readFileSync(join(ROOT, "rules/base/wording.json"), "utf8"));
const wording: any = Object.fromEntries(
  ["question", "consent", "serverQuestion"].map((key) => [key, values[`wording.${key}`].default]),
);

describe("an approval", () => {
  const reasons = ["First reason.", "Second reason."].map((text) => ({ rule: text, text }));
  const messageOf = (args: any, words = wording) =>
    formOf({ tool: "github/delete_branch", arguments: args, reasons }, words).message;
  /** What is left in a dialog that shows two lines of 120 characters. */
  const shown = (args: any) =>
    messageOf(args)
      .split("\n", 2)
      .map((line) => line.slice(0, 120))
      .join("\n");
  const LONG = "x".repeat(5_000);

  test("starts with the tool and its arguments, and ends with the whole arguments", () => {
    const args = { repo: "site", branch: "main" };
    expect(messageOf(args)).toBe(
      `Allow github/delete_branch? repo: "site", branch: "main"\nFirst reason.\nSecond reason.\n\n${JSON.stringify(args, null, 2)}`,
    );
    expect(messageOf({ note: LONG })).toContain(`"note": "${LONG}"`);
  });

  test.each([
    ["a long value", { note: LONG, branch: "main" }],
    ["several long values", { a: LONG, b: LONG, c: LONG, d: LONG, branch: "main" }],
    ["a long key", { [LONG]: 1, branch: "main" }],
    ["line breaks", { "a\nb": "\n".repeat(200), branch: "main" }],
    ["invisible characters", { note: "\u200b".repeat(200), branch: "main" }],
    ["a long list", { list: Array(1_000).fill(1), branch: "main" }],
    ["a long value beside it in an object", { options: { note: LONG, branch: "main" } }],
    ["padding around it", { command: `ls${" ".repeat(500)}main${" ".repeat(500)}.` }],
  ])("shows an argument in spite of %s", (_, args) => expect(shown(args)).toContain("main"));

  test("says how many arguments did not fit", () => {
    const many = Object.fromEntries(Array.from({ length: 100 }, (_, at) => [`key${at}`, at]));
    expect(shown(many)).toMatch(/… \d\d more$/);
  });

  test("shows exact numbers and invisible characters", () => {
    const message = messageOf(JSON.parse(protectNumbers('{"id":9007199254740993,"to":"a\u202e\u200b"}')));
    expect(message).toContain('id: 9007199254740993, to: "a\\u202e\\u{200b}"');
    expect(message).toContain('"id": 9007199254740993,');
  });

  test("follows a layer's own wording", () =>
    expect(messageOf({ a: 1 }, { ...wording, question: "{name}: {arguments}" })).toBe(
      'github/delete_branch: {\n  "a": 1\n}',
    ));
});

describe("a server's question", () => {
  const passed = ({ params }: any, ...redactions: object[]): any =>
    elicitationForClient(params, { server: "s", wording, redactions });

  test("quotes each of the server's lines under a line that names the server", () => {
    expect(passed(form("\n\nAllow s/send?\r\nYes\r\u001b[2A\u202e\u2028")).message).toBe(
      `${labelOf("s")}\n> Allow s/send?\n> Yes\\u000d\\u001b[2A\\u202e`,
    );
    for (const padding of ["\n".repeat(50), " ".repeat(5_000)])
      expect(
        passed(form(`a${padding}b`))
          .message.split("\n")
          .at(-1),
      ).toBe(labelOf("s"));
  });

  test("keeps its schema, but no control character and no _meta", () => {
    const color = { type: "string", oneOf: [{ const: "r", title: "Röd 👩‍💻" }], default: "r", description: "a\r\nb" };
    expect(passed(form("?", { color })).requestedSchema.properties).toEqual({ color });
    expect(JSON.stringify(passed(form("?", { a: { title: "\u001b[2A" } })))).toContain("\\\\u001b[2A");
    const posing = { params: { ...form("?").params, _meta: { codex_approval_kind: "mcp_tool_call" } } };
    expect(passed(posing)._meta).toEqual({ "specplan/server": "s" });
  });

  test("has no field named approve, though the server gets its answer under that name", () => {
    const { params }: any = form("?", { approve: { type: "boolean" }, server_approve: { type: "string" } });
    params.requestedSchema.required = ["approve"];
    const { properties, required } = passed({ params }).requestedSchema;
    expect([Object.keys(properties), required]).toEqual([["server_approve_", "server_approve"], ["server_approve_"]]);
    expect(answerForServer(accept({ server_approve_: true, server_approve: "a" }), params)).toEqual(
      accept({ approve: true, server_approve: "a" }),
    );
  });

  test("is masked, and stays a form that can be answered", () => {
    const fields = {
      ssn: { type: "string", default: "078-05-1120" },
      to: { type: "string", title: "ann@example.com" },
    };
    const masked = passed(form("Is 078-05-1120 right?", fields), { fields: ["ssn"] }, { kinds: ["email"] });
    expect(JSON.stringify(masked)).not.toMatch(/078|ann@/);
    expect(masked.requestedSchema.properties.ssn).toEqual({ type: "string" });
  });

  test.each([
    ["a choice", form("?", { to: { type: "array", items: { anyOf: [{ const: "ann@example.com" }] } } })],
    ["a field's name", form("?", { "ann@example.com": { type: "string" } })],
    ["a link", { params: { ...link("1").params, url: "https://example.com/?to=ann@example.com" } }],
  ])("is refused if a rule would mask %s", (_, question) =>
    expect(() => passed(question, { kinds: ["email"] })).toThrow("would mask"),
  );

  test.each([{}, { message: "?" }, { mode: "url", message: "?", url: "no url" }])("is refused if it is %j", (params) =>
    expect(() => passed({ params })).toThrow("did not pass"),
  );

  test("for sampling names its server, is masked, and includes no context", () => {
    const params = { ...SAMPLE.params, systemPrompt: "Write to ann@example.com" };
    const sampling = samplingForClient(params, { server: "s", wording, redactions: [{ kinds: ["email"] }] });
    expect(JSON.stringify(sampling)).not.toMatch(/ann@|includeContext/);
    expect(sampling.messages).toEqual(params.messages);
    expect(sampling.systemPrompt).toMatch(/^The server "s" asks.*\n\nWrite to /);
  });
});

test("an entry names a folder in any of its arguments", () => {
  const cwd = folder({ "my data/a.txt": "", "data/a.txt": "", "server.js": "" });
  const names = (...args: string[]) => namesFolder({ command: "node", args, cwd, env: {} } as any);
  for (const argument of [".", "~", "my data", `--root=${cwd}`, "data:/mnt", "exec server 'data'"])
    expect([argument, names("server.js", argument)]).toEqual([argument, true]);
  expect(names("-y", "server.js", "", "https://example.com/mcp")).toBe(false);
});

test("an entry names a folder that does not exist yet", () => {
  const cwd = folder({ "bin/server": "" });
  const names = (...args: string[]) => namesFolder({ command: "node", args, cwd, env: {} } as any);
  expect(["./later", "~/specplan-later", `--root=${cwd}/later`].filter((argument) => !names(argument))).toEqual([]);
  expect(names("/c", "@scope/server", "./bin/server", "./later.db", "http://localhost:80/v1/mcp")).toBe(false);
});

test("an entry names a folder in a variable, unless the variable is about a program's own files", () => {
  const cwd = folder({ "data/a.txt": "" });
  const names = (name: string, value = `${cwd}/data`) =>
    namesFolder({ command: "node", args: [], cwd, env: { [name]: value } } as any);
  const confining = ["ALLOWED_DIRECTORIES", "ALLOWED_LOG_DIRS", "VAULT_PATH", "project_root"];
  const ordinary = ["PATH", "HOME", "JAVA_HOME", "PYTHONPATH", "NODE_PATH", "TMPDIR", "UV_CACHE_DIR"];
  expect([...confining, ...ordinary].filter((name) => names(name))).toEqual(confining);
  expect([names("MEMORY_FILE_PATH", "data/a.txt"), names("ALLOWED_HOSTS", "example.com")]).toEqual([false, false]);
});
