import { parse, TomlError } from "smol-toml";
import { UnreadableError } from "../errors";
import { readText } from "./files";
import type { JsonObject } from "../json";
import { LIMITS } from "../limits";

/** The source line is left out of an error, since a config may hold secrets. */
export function readToml(file: string): JsonObject {
  try {
    return parse(readText(file, LIMITS.policyFileBytes), { integersAsBigInt: "asNeeded" });
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    const { line, column, message } = error;
    throw new UnreadableError({
      severity: "error",
      code: "syntax",
      file,
      line,
      column,
      message: `${message.split("\n", 1)[0]}.`,
    });
  }
}
