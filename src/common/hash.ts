import { createHash } from "node:crypto";

/** The first `length` hex digits of the text's hash. */
export function digest(text: string, length: number, algorithm: "sha1" | "sha256" = "sha256"): string {
  return createHash(algorithm).update(text).digest("hex").slice(0, length);
}
