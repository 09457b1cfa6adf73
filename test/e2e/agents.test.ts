// The example loops, each with its real SDK and a real MCP server, against a stand-in for the provider.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { folder, ROOT } from "../support/files";
import { run } from "../support/processes";
import { standIn } from "../support/provider";

const EXAMPLES = ["openai", "anthropic", "gemini", "ai-sdk"];
const entities = [{ name: "release", entityType: "event", observations: ["on Friday"] }];

test.each(EXAMPLES)("%s searches, calls what it loaded, and cannot call a denied tool", async (example) => {
  const provider = await standIn("memory", [
    { call: "create_entities", args: { entities: [{ ...entities[0], name: "too early" }] } },
    { search: "create entities" },
    { call: "create_entities", args: { entities } },
    { call: "delete_entities", args: { entityNames: ["release"] } },
    { say: "Noted." },
  ]);
  const memory = join(folder(), "memory.jsonl");
  const env = {
    OPENAI_BASE_URL: `${provider.url}/v1`,
    ANTHROPIC_BASE_URL: provider.url,
    GOOGLE_GEMINI_BASE_URL: provider.url,
    GEMINI_API_KEY: "none",
    OPENAI_API_KEY: "none",
    ANTHROPIC_API_KEY: "none",
    MEMORY_FILE_PATH: memory,
  };
  const result = await run(
    process.execPath,
    ["--import", "tsx", `examples/agents/${example}.mts`, "a-model", "Remember."],
    { env },
  );
  provider.close();

  expect(result).toMatchObject({ code: 0, stdout: "Noted.\n" });
  expect(JSON.parse(readFileSync(memory, "utf8"))).toMatchObject(entities[0]);
  expect(JSON.stringify(provider.requests.slice(0, 4))).not.toContain("delete_entities");
});

test("the examples pass the type checker, with no cast", async () => {
  expect(await run(process.execPath, [require.resolve("typescript/bin/tsc"), "-p", "examples/agents"])).toMatchObject({
    code: 0,
    stdout: "",
  });
  for (const example of [...EXAMPLES, "answer-calls"])
    expect(readFileSync(join(ROOT, `examples/agents/${example}.mts`), "utf8").replace(/\/\/.*/g, "")).not.toMatch(
      / as |\bany\b|@ts-/,
    );
});
