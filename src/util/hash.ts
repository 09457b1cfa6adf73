import { createHash } from "node:crypto";

/** The first `length` digits of the text's hash. */
export function digest(
  text: string,
  length: number,
  algorithm: "sha1" | "sha256" = "sha256",
  digits: "hex" | "base64url" = "hex",
): string {
  return createHash(algorithm).update(text).digest(digits).slice(0, length);
}
