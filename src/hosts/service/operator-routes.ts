// The routes that only the operator's token may use: deciding approvals, and ending conversations.
import type { FastifyInstance, FastifyRequest } from "fastify";
import { unknownApproval } from "../../runtime/store/approvals";
import { ID } from "../../runtime/store/store";
import type { ApprovalDecision } from "../../runtime/store/types";
import { SpecplanError } from "../../util/errors";
import type { JsonObject } from "../../util/json";
import { MIB } from "../../util/limits";
import { jsonBytes, printable, quote } from "../../util/text";
import { BOOLEAN, closed, listOf, STRING } from "../../util/validate";
import { HttpError } from "../http/problems";
import type { ServiceContext } from "./planned-request";
import { readerOf, ref } from "./schemas";

export const PAGE = { defaultItems: 100, maxItems: 1000, maxBytes: 16 * MIB };

interface OperatorRoute {
  readonly method: "GET" | "POST";
  readonly url: string;
  readonly summary: string;
  /** True if the route takes `limit` and `offset` in its query. */
  readonly isList?: boolean;
  readonly bodySchema?: JsonObject;
  readonly responseSchema: JsonObject;
  handle(service: ServiceContext, request: FastifyRequest): Promise<object>;
}

const readPageQuery = readerOf("query", closed({ limit: STRING, offset: STRING }));

function wholeNumber(name: string, given: unknown, min: number, max: number): number {
  if (/^\d+$/.test(String(given)) && Number(given) >= min && Number(given) <= max) return Number(given);
  throw new SpecplanError("invalid_call", `Invalid query: ${name} is a whole number from ${min} to ${max}.`);
}

/** The part of a list that the query asks for. The page ends early once it is large, and never cuts an item. */
async function pageOf<Key, Item>(
  all: readonly Key[],
  { query }: FastifyRequest,
  read: (key: Key) => Item | Promise<Item | undefined>,
): Promise<Item[]> {
  const { limit = PAGE.defaultItems, offset = 0 } = readPageQuery(query);
  const start = wholeNumber("offset", offset, 0, Number.MAX_SAFE_INTEGER);
  const items: Item[] = [];
  let bytes = 0;
  for (const key of all.slice(start, start + wholeNumber("limit", limit, 1, PAGE.maxItems))) {
    const item = await read(key);
    if (item === undefined) continue;
    items.push(item);
    if ((bytes += jsonBytes(item)) >= PAGE.maxBytes) break;
  }
  return items;
}

const idOf = ({ params }: FastifyRequest): string => (params as { id: string }).id;

const TOTAL = { type: "integer", description: "The number of items on all pages." };

export const OPERATOR_ROUTES: readonly OperatorRoute[] = [
  {
    method: "GET",
    url: "/v1/approvals",
    summary: "The approvals that wait for a decision, oldest first.",
    isList: true,
    responseSchema: { type: "object", properties: { approvals: listOf(ref("Approval")), total: TOTAL } },
    async handle({ store }, request) {
      const ids = await store.approvalIds();
      return { approvals: await pageOf(ids, request, (id) => store.approval(id)), total: ids.length };
    },
  },
  {
    method: "GET",
    url: "/v1/approvals/:id",
    summary: "One approval in any status, with who decided it.",
    responseSchema: ref("Approval"),
    async handle({ store }, request) {
      const approval = await store.approval(idOf(request));
      if (approval) return approval;
      throw unknownApproval(idOf(request));
    },
  },
  {
    method: "POST",
    url: "/v1/approvals/:id",
    summary: "Approves or rejects a call. This runs nothing: the call runs when it is admitted again.",
    bodySchema: closed({ approved: BOOLEAN, by: { ...ID, description: "Who decided." } }, ["approved", "by"]),
    responseSchema: ref("Approval"),
    async handle({ store, telemetry }, request) {
      const approval = await store.decide(idOf(request), request.body as ApprovalDecision);
      const { id, status, conversation, tool, decidedBy } = approval;
      const names = { conversation: printable(conversation), tool: printable(tool), decidedBy: printable(decidedBy!) };
      telemetry.log.info({ requestId: request.id, approval: id, status, ...names }, "approval decided");
      return approval;
    },
  },
  {
    method: "GET",
    url: "/v1/conversations",
    summary: "The stored conversations, the most recently used first.",
    isList: true,
    responseSchema: {
      type: "object",
      properties: {
        conversations: listOf(ref("Conversation")),
        total: TOTAL,
        damaged: { type: "integer", description: "The number of damaged records, which cannot be listed." },
      },
    },
    async handle({ store }, request) {
      const { conversations, damaged } = await store.conversations();
      return {
        conversations: await pageOf(conversations, request, (each) => each),
        total: conversations.length,
        damaged,
      };
    },
  },
  {
    method: "POST",
    // The id is in the body, because a path cannot carry every text, such as "..".
    url: "/v1/conversations/end",
    summary: "Deletes a conversation's history and unused approvals, even if its record is damaged.",
    bodySchema: closed({ id: ID }, ["id"]),
    responseSchema: { type: "object", properties: { ended: { ...STRING, description: "The conversation's id." } } },
    async handle({ store, telemetry }, request) {
      const { id } = request.body as { id: string };
      if (!(await store.endConversation(id)))
        throw new HttpError(404, "not_found", `There is no conversation ${quote(id)}. It may have expired.`);
      telemetry.log.info({ requestId: request.id, conversation: printable(id) }, "conversation ended");
      return { ended: id };
    },
  },
];

export function addOperatorRoutes(app: FastifyInstance, service: ServiceContext): void {
  for (const route of OPERATOR_ROUTES) {
    const checkBody = route.bodySchema && readerOf("body", route.bodySchema);
    app.route({
      method: route.method,
      url: route.url,
      handler(request) {
        checkBody?.(request.body);
        return route.handle(service, request);
      },
    });
  }
}
