import { timingSafeEqual } from "node:crypto";
import { isIPv4 } from "node:net";
import type { FastifyRequest } from "fastify";
import { SpecplanError } from "../common/errors";
import { digest } from "../common/hash";
import { quote } from "../common/text";
import { HttpError } from "./problems";

export function isLoopback(host: string): boolean {
  return ["localhost", "::1", "[::1]"].includes(host.toLowerCase()) || (isIPv4(host) && host.startsWith("127."));
}

const fingerprint = (token: string): Buffer => Buffer.from(digest(token, 64));

/**
 * Gives the check that every request passes. On loopback the Host header must be local too, or a web page could
 * reach the server through a name that its owner points at 127.0.0.1.
 */
export function accessCheck(
  host: string,
  token: string | undefined,
): (request: FastifyRequest, isPublic: boolean) => void {
  if (!isLoopback(host) && !token) {
    throw new SpecplanError(
      "invalid_call",
      `To listen on ${quote(host)}, which is not loopback, set SPECPLAN_TOKEN or give --token-file.`,
    );
  }
  const expected = token ? fingerprint(token) : undefined;
  return ({ headers }, isPublic) => {
    if (isLoopback(host) && !isLoopback((headers.host ?? "").replace(/:\d+$/, ""))) {
      throw new HttpError(403, "forbidden_host", "The Host header must be localhost or a loopback address.");
    }
    const given = /^Bearer +(.+)$/i.exec(headers.authorization ?? "")?.[1] ?? "";
    if (expected && !isPublic && !timingSafeEqual(fingerprint(given), expected)) {
      throw new HttpError(401, "unauthorized", "Send the token as Authorization: Bearer TOKEN.");
    }
  };
}
