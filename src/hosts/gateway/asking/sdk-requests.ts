// Sends a question through the MCP SDK's own requests, which serve a client whose connection is in this process.
import type { Server, StandardSchemaV1 } from "@modelcontextprotocol/server";
import { CLIENT_APPROVAL_MS } from "../../../runtime/store/approvals";
import { isObject, type JsonObject } from "../../../util/json";
import type { AskClient } from "./respondent";

/** The SDK's own schemas would drop the keys that they do not know. */
const ANY_ANSWER: StandardSchemaV1<unknown, JsonObject> = {
  "~standard": { version: 1, vendor: "specplan", validate: (value) => ({ value: isObject(value) ? value : {} }) },
};

export function askThroughSdk(server: Server): AskClient {
  return ({ method, params }, signal) =>
    server.request({ method, params }, ANY_ANSWER, { signal, timeout: CLIENT_APPROVAL_MS });
}

export const completionOf = (elicitationId: string): { method: string; params: JsonObject } => ({
  method: "notifications/elicitation/complete",
  params: { elicitationId },
});
