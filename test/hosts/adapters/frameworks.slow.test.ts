// Runs the files of frameworks/, which test what only one framework has. contract/ tests what all of them share.
// With `NEWEST_SDKS`, the AI SDK's files also run on ai 7.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expectToPass, runsOf } from "./node-tests";

const FOLDER = join(__dirname, "frameworks");
const FILES = readdirSync(FOLDER).filter((name) => name.endsWith(".mjs") && !name.includes("support"));

test.each(runsOf(FILES))("%s %j", (name, flags) => expectToPass([...flags, join(FOLDER, name)]));
