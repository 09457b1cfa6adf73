import { parse, TomlError } from "smol-toml";
import { UnreadableError } from "../errors";
import type { JsonObject } from "../json";
import { LIMITS } from "../limits";
import { readText } from "./files";

export const readToml = (file: string): JsonObject => parseToml(file, readText(file, LIMITS.policyFileBytes));

/** A syntax error does not quote the source line, since a config file may contain secrets. */
export function parseToml(file: string, text: string): JsonObject {
  try {
    return parse(text, { integersAsBigInt: "asNeeded" });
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
