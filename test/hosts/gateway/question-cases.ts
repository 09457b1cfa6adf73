// What the tests of a server's questions share.
import { join } from "node:path";
import { ROOT } from "../../support/files";
import { textOf } from "../../support/mcp";

export const asking = (era: string, ...args: string[]) => ({
  command: process.execPath,
  args: [join(ROOT, "test/support/asking-server.mjs"), era, ...args],
});

export const form = (message: string, properties: object = { name: { type: "string", default: "Ann" } }) => ({
  method: "elicitation/create",
  params: { mode: "form", message, requestedSchema: { type: "object", properties } },
});
export const link = (elicitationId: string) => ({
  method: "elicitation/create",
  params: { mode: "url", message: "Sign in.", url: "https://example.com/login", elicitationId },
});
export const LIST_ROOTS = { method: "roots/list" };
export const SAMPLE = {
  method: "sampling/createMessage",
  params: {
    messages: [{ role: "user", content: { type: "text", text: "Hello" } }],
    maxTokens: 10,
    includeContext: "allServers",
  },
};

export const EVERYTHING = { elicitation: { form: {}, url: {} }, roots: { listChanged: true }, sampling: {} };
export const ROOTS = { roots: [{ uri: "file:///project" }] };
export const SAMPLED = { role: "assistant", model: "m", content: { type: "text", text: "Hi" } };
export const accept = (content?: object) => ({ action: "accept", ...(content && { content }) });
export const labelOf = (server: string) => `The server "${server}" asks. This is not a policy approval.`;

/** A client that can answer every kind of question, and the mocks that answer. */
export function answering() {
  const [answer, roots, sample] = [accept({ name: "Bea" }), ROOTS, SAMPLED].map((result) =>
    jest.fn().mockReturnValue(result),
  );
  const handlers = { "roots/list": roots, "sampling/createMessage": sample };
  return { answer, roots, sample, peer: { answer, capabilities: EVERYTHING, handlers } };
}

/** Has a server ask these rounds of questions, and resolves to the answers that the server got. */
export async function answersOf({ call }: any, server: string, ...rounds: object[]): Promise<any> {
  const result = await call(`${server}__ask`, { rounds });
  return result.isError ? textOf(result) : JSON.parse(textOf(result));
}
