import { readText } from "../util/io/files";
import { LIMITS } from "../util/limits";
import { usageError } from "./output";

/** The bearer token from `--token-file`, or else from SPECPLAN_TOKEN. */
export function readToken(file: string | undefined): string | undefined {
  const token = (file === undefined ? process.env.SPECPLAN_TOKEN : readText(file, LIMITS.patternLength))?.trim();
  if (token === "" && file !== undefined) throw usageError("The token file is empty.");
  return token;
}
