import { readText } from "../util/io/files";
import { LIMITS } from "../util/limits";
import { usageError } from "./output";

/** The bearer token from a file, or else from an environment variable. */
export function readToken(file: string | undefined, variable = "SPECPLAN_TOKEN"): string | undefined {
  const token = (file === undefined ? process.env[variable] : readText(file, LIMITS.patternLength))?.trim();
  if (token === "" && file !== undefined) throw usageError("The token file is empty.");
  return token;
}
