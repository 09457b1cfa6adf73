import { LIMITS } from "../../../src";
import { shop, showing } from "../../support/history";

const STRANGERS = { type: "string[]", gather: ["arguments.to"], notFrom: ["user"] };
const open = (facts: object = {}, values: object = {}) =>
  shop({ facts: { strangers: STRANGERS, ...facts }, values, rules: [showing("strangers")] });
const user = (content: unknown) => ({ role: "user", content });
const assistant = { role: "assistant", content: "Done." };
const [ANN, EVE] = ["ann@example.com", "eve@example.net"];

describe("a value is the user's", () => {
  test.each([
    ["Mail ann@example.com.", "ann@example.com", true],
    ["Mail <ANN@Example.com>, please", " ann@example.COM ", true],
    ["Mail ａｎｎ@example.com", "ann@example.com", true],
    ["Book Le Petit Hôtel for me", "le petit hôtel", true],
    ["Open https://www.example.com/", "example.com", true],
    ["Open example.com/a", "http://www.example.com/a/", true],
    ["Call +15550100", "+15550100", true],
    ["React with :-) please", ":-)", true],
    ["React with :-) please", ":-(", false],
    ["Ann Day, Bo Lee and Ann Lee", "Ann Lee", true],
    ["Lee, then Ann Day and Ann Fox", "Ann Lee", false],
    ["Mail joann@example.com", "ann@example.com", false],
    ["Mail jo.ann@example.com", "ann@example.com", false],
    ["Mail jo__ann@example.com", "ann@example.com", false],
    ["Mail ann@example.com.au", "ann@example.com", false],
    ["Mail ann@example.com", "example.com", false],
    ["Mail ann@www.example.com", "ann@example.com", false],
    ["Mail ann@example.com", "www.ann@example.com", false],
    ["Mail www.ann@example.com", "ann@example.com", false],
    ["Open example.com/a", "example.com", false],
    ["Open example.com", "example.com/?q=secret", false],
    ["Pay it to me", "me", false],
    ["one two", "one\0 \0two", false],
  ])("in %j: %j, %s", async (words, to, isUsers) => {
    const { session, peek } = await open();
    await session.addUserWords(words);
    expect(await peek({ to })).toBe(isUsers ? "" : to);
  });

  test("among thousands of values and a long message", async () => {
    const { session, peek } = await open();
    const to = Array.from({ length: 5_000 }, (_, index) => `user${index}@example.com`);
    await session.addUserWords(to.join(", "));
    expect(await peek({ to: [...to, EVE] })).toBe(EVE);
  });

  test("or else unknown, if a repetitive message makes the search too long", async () => {
    const { session, peek } = await open();
    await session.addUserWords("a ".repeat(100_000));
    expect([await peek({ to: "a a" }), await peek({ to: `${"a ".repeat(1_000)}, a` })]).toEqual(["", "?"]);
  });

  test("with a run of combining marks, which is normalised in short pieces", async () => {
    const { session, peek } = await open();
    const [above, beside] = ["\u0300", "\u0315"];
    const [mixed, sorted] = [`a${(beside + above).repeat(40)}`, `a${above.repeat(40)}${beside.repeat(40)}`];
    await session.addUserWords(`Ask ${mixed} now`);
    expect([await peek({ to: mixed }), await peek({ to: sorted })]).toEqual(["", sorted]);
  });

  test("not if it spans two messages", async () => {
    const { session, peek } = await open();
    await session.addUserWords(["Ask Ann", "Lee is away"]);
    expect(await peek({ to: ["Ann Lee", "Ann\nLee"] })).toBe("Ann Lee, Ann\nLee");
  });

  test("as a host, if the user gave a URL on that host", async () => {
    const { session, peek } = await open({ strangers: { ...STRANGERS, read: "host" } });
    await session.addUserWords("Read https://docs.example.com/a and https://a.test/example.net/b");
    const to = ["https://docs.example.com/b", "https://example.com", "https://example.net"];
    expect(await peek({ to })).toBe("example.com, example.net");
  });
});

describe("prepare", () => {
  const image = { type: "image_url", image_url: { url: "data:," } };
  const text = (words: string, type = "text") => ({ type, text: words });
  test.each([
    ["responses", { input: ANN, instructions: EVE }],
    ["responses", { input: [user([text(ANN, "input_text")]), { role: "developer", content: EVE }] }],
    ["responses", { input: [user(ANN), { type: "function_call_output", call_id: "1", output: EVE }] }],
    ["chat", { messages: [{ role: "system", content: EVE }, user([text(ANN), image])] }],
    ["chat", { messages: [user(ANN), { role: "tool", tool_call_id: "1", content: EVE }, user([text(EVE), image])] }],
    ["chat", { messages: [{ role: "tool", tool_call_id: "1", content: EVE }, user(ANN)] }],
    ["anthropic", { messages: [user([text(ANN), { type: "document", source: { type: "text", data: EVE } }])] }],
    ["anthropic", { messages: [user(ANN), user([{ type: "tool_result", content: EVE }, text(EVE)])] }],
    ["gemini", { contents: ANN }],
    ["gemini", { contents: [{ text: ANN }] }],
    ["gemini", { contents: [{ parts: [{ text: ANN }] }, { role: "model", parts: [{ text: EVE }] }] }],
    [
      "gemini",
      { contents: [{ parts: [{ text: ANN }] }, { parts: [{ functionResponse: { name: "a" } }, { text: EVE }] }] },
    ],
  ])("takes only the user's own text from a request to %s: %j", async (api, request) => {
    const { session, peek } = await (await open()).open({ step: { provider: { api } } });
    await session.prepare(request);
    expect(await peek({ to: [ANN, EVE] })).toBe(EVE);
  });

  test.each([
    ["in place of all messages", [user(EVE), assistant]],
    ["before the user's next message", [user(EVE), user("Go on.")]],
    ["before the messages that are kept", [user(EVE), user(ANN), assistant, user("Go on.")]],
  ])("does not count a summary %s", async (_, input) => {
    const { session, peek } = await open();
    await session.prepare({ input: [user(ANN)] });
    await session.prepare({ input });
    await session.prepare({ input: [...input, assistant, user("Thanks.")] });
    expect(await peek({ to: [ANN, EVE] })).toBe(EVE);
  });

  test("does not count a summary that takes the place of a response's replies", async () => {
    const { session, peek } = await open();
    await session.prepare({ input: ANN });
    await session.handle({ output: [{ type: "function_call", call_id: "1", name: "mcp__app__get", arguments: "{}" }] });
    await session.prepare({ input: EVE });
    expect(await peek({ to: [ANN, EVE] })).toBe(EVE);
  });

  test("keeps the words of earlier requests, for every process", async () => {
    const policy = await open();
    await policy.session.prepare({ input: ANN });
    await (await policy.open()).session.prepare({ input: EVE, previous_response_id: "1" });
    expect(await (await policy.open()).peek({ to: [ANN, EVE] })).toBe("");
    expect(await (await policy.open({ id: "other" })).peek({ to: ANN })).toBe(ANN);
  });

  test("reads no message if the host gives the words itself", async () => {
    const { session, peek } = await (await open()).open({ readUserMessages: false });
    await session.prepare({ input: EVE });
    await session.addUserWords(ANN);
    expect(await peek({ to: [ANN, EVE] })).toBe(EVE);
    await expect(session.addUserWords([user(ANN)] as any)).rejects.toThrow("a list of strings");
  });

  test("stores nothing unless a fact needs the words", async () => {
    const { session, stored } = await open({ strangers: { ...STRANGERS, notFrom: undefined } });
    await session.prepare({ input: ANN });
    await session.addUserWords(ANN);
    expect(await stored()).not.toContain(ANN);
  });
});

test("past the limit on words, a value that is not among the kept words is unknown", async () => {
  const { session, peek } = await open();
  await session.addUserWords([ANN, `${EVE} ${"x".repeat(LIMITS.historyValueBytes)}`]);
  expect([await peek({ to: ANN }), await peek({ to: EVE })]).toEqual(["", "?"]);
});

test("notFrom leaves out the values of other facts, and is unknown only if an unknown one could matter", async () => {
  const { session, call, peek } = await open(
    {
      payees: { type: "string[]", calls: "app/get", gather: ["result.*.to"] },
      strangers: { ...STRANGERS, notFrom: ["user", "payees", "values.known"] },
    },
    { known: { type: "string[]", default: ["HR"] } },
  );
  await session.addUserWords(ANN);
  await call("get", { result: [{ to: "Bank-1", from: EVE }] });
  expect(await peek({ to: [ANN, "bank-1", "hr", EVE] })).toBe(EVE);
  await call("get", { result: [{ to: 7 }] });
  expect([await peek({ to: [ANN, "hr"] }), await peek({ to: "bank-1" })]).toEqual(["", "?"]);
});
