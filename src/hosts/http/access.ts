import { isIPv4 } from "node:net";
import type { FastifyRequest } from "fastify";
import { SpecplanError } from "../../util/errors";
import { digest } from "../../util/hash";
import { quote } from "../../util/text";
import { HttpError } from "./problems";

export function isLoopback(host: string): boolean {
  return ["localhost", "::1", "[::1]"].includes(host.toLowerCase()) || (isIPv4(host) && host.startsWith("127."));
}

/** The SHA-256 of each token that may pass, in hex. The time to compare hashes tells nothing of a token. */
export type Tokens = Pick<ReadonlySet<string>, "has">;

export const onlyToken = (token: string | undefined): Tokens | undefined =>
  token ? new Set([digest(token, 64)]) : undefined;

/**
 * Gives the check that every request passes. On loopback the Host header must be local too, or a web page could
 * reach the server through a name that its owner points at 127.0.0.1.
 *
 * @returns A function that gives the hash of a request's token, if it needs one.
 */
export function accessCheck(
  host: string,
  tokens: Tokens | undefined,
): (request: FastifyRequest, isPublic: boolean) => string | undefined {
  if (!isLoopback(host) && !tokens) {
    throw new SpecplanError(
      "invalid_call",
      `To listen on ${quote(host)}, which is not loopback, set SPECPLAN_TOKEN or give --token-file.`,
    );
  }
  return ({ headers }, isPublic) => {
    if (isLoopback(host) && !isLoopback((headers.host ?? "").replace(/:\d+$/, ""))) {
      throw new HttpError(403, "forbidden_host", "The Host header must be localhost or a loopback address.");
    }
    if (!tokens || isPublic) return undefined;
    const given = /^Bearer +(.+)$/i.exec(headers.authorization ?? "")?.[1];
    const hash = given && digest(given, 64);
    if (hash && tokens.has(hash)) return hash;
    throw new HttpError(401, "unauthorized", "Send the token as Authorization: Bearer TOKEN.");
  };
}

/** A browser names the page that sends a request. That page must be the server's own, or be local as the server is. */
export function checkOrigin(host: string, { headers }: FastifyRequest): void {
  if (headers.origin === undefined) return;
  const origin = URL.canParse(headers.origin) ? new URL(headers.origin) : undefined;
  if (origin && (isLoopback(host) ? isLoopback(origin.hostname) : origin.host === headers.host)) return;
  throw new HttpError(403, "forbidden_origin", "A web page of another origin may not call this server.");
}
