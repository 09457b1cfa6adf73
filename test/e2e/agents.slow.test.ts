// Runs each example agent with its real SDK and a real MCP server, against a mock provider.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { WIRE } from "../support/apis";
import { endedBy } from "../support/endings";
import { folder } from "../support/files";
import { PNG } from "../support/images";
import { NEWEST_SDKS, run } from "../support/processes";
import { mockProvider, type ModelTurn } from "../support/provider";
import { functionsOf } from "../support/provider-rules";

const EXAMPLES = {
  openai: "responses",
  chat: "chat",
  anthropic: "anthropic",
  gemini: "gemini",
  "ai-sdk": "chat",
  langchain: "anthropic",
  "openai-agents": "responses",
};
/** The examples that use a framework, and how each framework reports invalid arguments. */
const FRAMEWORKS = {
  "ai-sdk": "Invalid input for tool",
  langchain: "did not match expected schema",
  "openai-agents": "An error occurred while running the tool",
};
const IMAGES = {
  responses: `"image_url":"data:image/png;base64,${PNG}"`,
  chat: `"image_url":{"url":"data:image/png;base64,${PNG}"`,
  anthropic: `"media_type":"image/png","data":"${PNG}"`,
  gemini: `"inlineData":{"mimeType":"image/png","data":"${PNG}"`,
};

const CASES = [
  ...Object.keys(EXAMPLES).map((example) => [example, "tsx"]),
  ...NEWEST_SDKS.flatMap((loader) => ["openai", "chat", "ai-sdk"].map((example) => [example, loader])),
];

test.each(CASES)(
  "%s searches, calls, shows an image, refuses, asks and runs a script (%s)",
  async (example, loader) => {
    const [api, hasOwnTools] = [EXAMPLES[example], example in FRAMEWORKS];
    const files = folder({ "a.txt": "b.txt", "b.txt": "The code is 4711.", "dot.png": Buffer.from(PNG, "base64") });
    const [a, call] = [join(files, "a.txt"), (name, args) => ({ call: `mcp__files__${name}`, args })];
    const script = `
    const read = async (name) => (await tools.mcp__files__read_text_file({ path: ${JSON.stringify(files)} + "/" + name })).content[0].text;
    text(await read(await read("a.txt")));`;
    const ownTurns: [ModelTurn, string][] = [
      [{ search: "get_ticket" }, "get_ticket"],
      [{ call: "get_ticket", args: { id: 7 } }, "Ticket 7 is open."],
      [{ call: "get_ticket", args: { id: "7" } }, FRAMEWORKS[example]],
      [{ call: "close_ticket", args: { id: 7 } }, "is not available"],
      [
        { script: "text([await tools.get_ticket({ id: 8 }), typeof tools.close_ticket].join())" },
        "8 is open.,undefined",
      ],
    ];
    // What the model does on each turn, and a text that the next request must then contain.
    const turns: [ModelTurn, string][] = [
      [call("read_text_file", { path: a }), "is not loaded yet"],
      [{ search: "read_text_file read_media_file write_file" }, "read_media_file"],
      [call("read_text_file", { path: a }), "b.txt"],
      [call("read_media_file", { path: join(files, "dot.png") }), IMAGES[api]],
      [call("move_file", { source: a, destination: join(files, "moved.txt") }), "is not available"],
      [call("write_file", { path: join(files, "new.txt"), content: "Approved." }), "Successfully wrote"],
      [{ script }, "The code is 4711."],
      ...(hasOwnTools ? ownTurns : []),
    ];
    const provider = await mockProvider([...turns.map(([turn]) => turn), { say: "Done." }]);
    const env = { ...provider.env, FOLDER: files };
    const args = ["--import", loader, `examples/agents/${example}.mts`, "a-model", "Look."];
    const result = await run(process.execPath, args, { env, input: "y\n" });
    provider.close();

    expect(result).toMatchObject({
      code: 0,
      stdout: "Done.\n",
      stderr: expect.stringContaining("Run files/write_file"),
    });
    expect(result.stderr).not.toMatch(/warning/i);
    const histories = provider.requests.map((body) => JSON.stringify(body.input ?? body.messages ?? body.contents));
    const count = (text: string, part: string) => text.split(part).length - 1;
    turns.forEach(([, expected], at) =>
      expect([expected, count(histories[at + 1], expected) > count(histories[at], expected)]).toEqual([expected, true]),
    );
    expect(count(histories.at(-1)!, PNG)).toBe(1);
    expect(readdirSync(files).sort()).toEqual(["a.txt", "b.txt", "dot.png", "new.txt"]);

    // Tools loaded by search come last, so that the provider's prompt cache stays valid.
    const [first, last] = [0, -1].map((at) => functionsOf(api, provider.requests.at(at)));
    expect(last.slice(0, first.length).map(({ name }) => name)).toEqual(first.map(({ name }) => name));
    expect(last.map(({ name }) => name).join()).not.toMatch(/move_file|close_ticket/);
  },
);

describe("stop reasons", () => {
  async function play(example: string, turns: ModelTurn[]) {
    const provider = await mockProvider(turns);
    const args = ["--import", "tsx", `examples/agents/${example}.mts`, "a-model", "Look."];
    const result = await run(process.execPath, args, { env: { ...provider.env, FOLDER: folder({}) } });
    provider.close();
    return { ...result, requests: provider.requests };
  }
  const ended = (api: string, reason: string) => ({ response: endedBy(api, reason, WIRE[api].saying("Half")) });
  const paused = {
    response: {
      ...WIRE.anthropic.response([]),
      stop_reason: "pause_turn",
      content: [{ type: "server_tool_use", id: "srvtoolu_1", name: "web_search", input: { query: "news" } }],
    },
  };

  test.each(["anthropic", "langchain"])("%s goes on after a paused turn", async (example) => {
    const { requests, ...result } = await play(example, [paused, { say: "Done." }]);
    expect(result).toEqual({ code: 0, stdout: "Done.\n", stderr: "" });
    expect(requests[1].messages.at(-1)).toMatchObject({ role: "assistant", content: [{ id: "srvtoolu_1" }] });
  });

  test.each<[string, string, ModelTurn]>([
    ["anthropic", "max_tokens", ended("anthropic", "max_tokens")],
    ["anthropic", "refusal", { response: { ...WIRE.anthropic.response([]), stop_reason: "refusal" } }],
    ["anthropic", "20 turns", paused],
    ["chat", "length", ended("chat", "length")],
    ["chat", "did not complete", { response: { choices: [] } }],
    ["openai", "content_filter", ended("responses", "content_filter")],
    ["openai", "Busy", { response: { object: "response", status: "failed", error: { message: "Busy" }, output: [] } }],
    ["gemini", "BLOCKLIST", { response: { promptFeedback: { blockReason: "BLOCKLIST" } } }],
    ["gemini", "MALFORMED", { response: { candidates: [{ finishReason: "MALFORMED_FUNCTION_CALL" }] } }],
    ["ai-sdk", "length", ended("chat", "length")],
    ["langchain", "max_tokens", ended("anthropic", "max_tokens")],
    ["openai-agents", "incomplete", ended("responses", "max_output_tokens")],
  ])("%s tells the user of an answer that is not complete: %s", async (example, expected, turn) => {
    const { code, stderr } = await play(example, Array(20).fill(turn));
    expect([code, stderr.split("\n")]).toEqual([1, [expect.stringContaining(expected), ""]]);
  });
});
