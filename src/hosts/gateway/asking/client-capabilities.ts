// Which of a server's questions a client can answer, and what the gateway declares to a server on that account.
import pick from "lodash/pick";
import type { ServerQuestion } from "../../../runtime/mcp/types";
import { isObject, type JsonObject } from "../../../util/json";

/** The kinds of question that the policy and the server list let a server ask. Any server may elicit. */
export interface AllowedQuestions {
  readonly roots: boolean;
  readonly sampling: boolean;
}

export const takesQuestions = ({ elicitation, roots, sampling }: JsonObject): boolean =>
  !!(elicitation ?? roots ?? sampling);

/** A client that names no elicitation mode supports forms. */
export function canElicit({ elicitation }: JsonObject, mode: unknown = "form"): boolean {
  if (!isObject(elicitation)) return false;
  return mode === "url" ? !!elicitation.url : mode === "form" && (!!elicitation.form || !elicitation.url);
}

/** The name of the capability that the client lacks for the question, if any. */
export function missingCapability(client: JsonObject, { method, params }: ServerQuestion): string | undefined {
  if (method === "roots/list") return client.roots ? undefined : "roots";
  if (method === "elicitation/create") {
    if (canElicit(client, params.mode)) return undefined;
    return client.elicitation ? "elicitation in this mode" : "elicitation";
  }
  if (!isObject(client.sampling)) return "sampling";
  return (params.tools ?? params.toolChoice) && !client.sampling.tools ? "sampling with tools" : undefined;
}

/** The part of a client's capabilities that the gateway passes on. It never has `sampling.context`. */
export function passedCapabilities(
  { elicitation, roots, sampling }: JsonObject,
  allowed: AllowedQuestions,
): JsonObject {
  return {
    ...(isObject(elicitation) && { elicitation: pick(elicitation, "form", "url") }),
    ...(isObject(roots) && allowed.roots && { roots: pick(roots, "listChanged") }),
    ...(isObject(sampling) && allowed.sampling && { sampling: pick(sampling, "tools") }),
  };
}
