import { readText } from "../util/io/files";
import { LIMITS } from "../util/limits";
import { misuse } from "./output";

/** The bearer token from `--token-file`, or else from SPECPLAN_TOKEN. */
export function readToken(file: string | undefined): string | undefined {
  const token = (file === undefined ? process.env.SPECPLAN_TOKEN : readText(file, LIMITS.patternLength))?.trim();
  if (token === "" && file !== undefined) throw misuse("The token file is empty.");
  return token;
}
