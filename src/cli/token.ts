import { readText } from "../common/files";
import { LIMITS } from "../common/limits";
import { misuse } from "./output";

export function readToken(file: string | undefined): string | undefined {
  const token = (file === undefined ? process.env.SPECPLAN_TOKEN : readText(file, LIMITS.patternLength))?.trim();
  if (token === "" && file !== undefined) throw misuse("The token file is empty.");
  return token;
}
