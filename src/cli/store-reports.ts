// What `approvals` and `conversations` print. Ids, names and arguments come from callers and models, so every character
// of them is shown, and none can pass for the layout around them.
import type { ConversationSummary, StoredApproval } from "../runtime/store/types";
import { visible } from "../util/text";
import { columns, print } from "./output";

const escapeUnit = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;

/** JSON on one line, with escapes for invisible characters and unusual spaces. It parses to the same value. */
export function visibleJson(value: unknown): string {
  return JSON.stringify(value).replace(/[^ -~]/gu, (character) =>
    visible(character) === character && !/[\s\u2800]/.test(character)
      ? character
      : character.split("").map(escapeUnit).join(""),
  );
}

/** An id or a name, in quotes unless it is a plain word. */
export const label = (text: string): string => (/^[\w./:@-]+$/.test(text) ? text : visibleJson(text));

/** Prints `{ [key]: items, ...otherFields }`, with a line for each item. Together they may not fit in one string. */
export function printJsonList(key: string, items: readonly object[], otherFields: object = {}): void {
  const [start, end] = visibleJson({ [key]: [], ...otherFields }).split("[]");
  print(`${start}[`);
  items.forEach((item, at) => print(`  ${visibleJson(item)}${at < items.length - 1 ? "," : ""}`));
  print(`]${end}`);
}

export function approvalText(approval: StoredApproval): string {
  const { id, status, tool, reasons, conversation, callId, requester, decidedBy, decidedAt } = approval;
  const args = Object.entries(approval.arguments).map(([name, value]) => `${label(name)} = ${visibleJson(value)}`);
  const fields: Record<string, readonly string[]> = {
    tool: [label(tool)],
    arguments: args.length > 0 ? args : ["none"],
    reasons: reasons.map(({ rule, text }) => `${label(rule)}: ${visible(text)}`),
    conversation: [label(conversation)],
    call: [label(callId)],
    requester: requester === undefined ? [] : [label(requester)],
    requested: [approval.createdAt],
    decided: decidedBy === undefined ? [] : [`${decidedAt} by ${label(decidedBy)}`],
    expires: [approval.expiresAt],
  };
  const rows = Object.entries(fields).flatMap(([name, lines]) => lines.map((line, at) => ["", at ? "" : name, line]));
  return `${label(id)}  ${status}\n${columns(rows)}`;
}

export function conversationsText(conversations: readonly ConversationSummary[]): string {
  const hasLabels = conversations.some(({ labels }) => labels.length > 0);
  const rows = conversations.map(({ id, usedAt, expiresAt, calls, labels }) => {
    return [usedAt, expiresAt, String(calls), label(id), labels.map(label).join(", ")];
  });
  return columns([["LAST USED", "EXPIRES", "CALLS", "ID", hasLabels ? "LABELS" : ""], ...rows], [2]);
}
