// Runs the scenarios of contract/ on each framework.
import { join } from "node:path";
import { expectToPass, runsOf } from "./node-tests";

test.each(runsOf(["ai-sdk", "langchain", "openai-agents"]))("%s keeps the contract %j", (framework, flags) =>
  expectToPass([...flags, join(__dirname, "contract/run.mjs"), framework]),
);
