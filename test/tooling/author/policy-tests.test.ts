import { loadPolicy } from "../../../src/runtime/planner/load/load";
import { runTest } from "../../../src/tooling/author/run-tests";
import { readTests } from "../../../src/tooling/author/test-files";
import { file } from "../../support/files";
import { server } from "../../support/plans";

const policy = loadPolicy(["portable"]);
const step = { mcp: { a: server("get", "put"), b: server("get") } };
const read = (content: unknown) => readTests([file(content, "x.test.json")], policy);
const failuresOf = async (expectation: object, more = {}) =>
  (
    await runTest(
      read({ step, tests: [{ name: "t", toggles: { deny: ["a/put"] }, expect: expectation, ...more }] })[0],
      policy,
    )
  ).failures;

test("a test passes if its expectations are met", async () => {
  expect(
    await failuresOf({ listed: ["*/get"], only: true, refused: { put: "toggles/deny" }, requestLacks: ["put"] }),
  ).toEqual([]);
  expect(await failuresOf({ error: "invalid_step" }, { step: { sesion: {} } })).toEqual([]);
});

test.each([
  [{ listed: ["a/put"] }, "Expected a/put to be listed, but it is not registered (toggles/deny)."],
  [{ searchable: ["a/get"] }, "Expected a/get to be searchable, but it is listed"],
  [{ nested: ["a/get"] }, "Expected a/get to be nested"],
  [{ refused: ["a/putt"] }, "there is no such tool"],
  [{ refused: { "a/put": "acme/other" } }, "to be refused by acme/other"],
  [{ listed: ["get"] }, "matches several tools"],
  [{ listed: ["a/get"], only: true }, "Expected nothing else to be listed, but b/get is."],
  [{ exposure: { "a/get": "hidden" } }, "to be hidden"],
  [{ requestHas: ["put"] }, 'to contain "put"'],
  [{ warnings: ["acme/w"] }, "Expected a warning from acme/w."],
  [{ error: "tool_collision" }, "but it succeeded"],
])("%j fails", async (expectation, message) => {
  expect(await failuresOf(expectation)).toMatchObject([{ message: expect.stringContaining(message) }]);
});

test.each(["{}", '{ "listed": [] }', '{ "only": false }'])("a test that expects %s is an error", (expectation) => {
  const diagnostic = {
    code: "empty_expectation",
    line: 2,
    column: 11,
    message: expect.stringContaining("This test expects nothing"),
  };
  expect(() => read(`{ "tests": [{ "name": "t",\n"expect": ${expectation} }] }`)).toThrow(
    expect.objectContaining({ diagnostics: [expect.objectContaining(diagnostic)] }),
  );
});

test("a typo in an expectation, or a newer format version, is an error", () => {
  expect(() => read({ tests: [{ name: "t", expect: { refussed: ["a"] } }] })).toThrow('"refused"');
  expect(() => read({ formatVersion: 2, tests: [] })).toThrow("format version 2");
});
