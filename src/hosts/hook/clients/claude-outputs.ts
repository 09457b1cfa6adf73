// Claude Code gives each tool's output in that tool's own shape, and ignores a replacement that has any other shape.
// So a replacement changes only strings, and never a key or a constant.
import { lstatSync } from "node:fs";
import { dirname, join } from "node:path";
import get from "lodash/get";
import mapValues from "lodash/mapValues";
import type { Redactor } from "../../../core/redaction/redactor";
import { textResult } from "../../../providers/tool-output";
import type { ToolResult } from "../../../providers/types";
import { isArray, isObject, type JsonObject } from "../../../util/json";
import type { ToolEvent } from "../event";
import type { OutputChange } from "./client";

/** Keys whose value the client checks against a list, or reads as media. */
const FIXED_KEYS = new Set([
  "type",
  "status",
  "mode",
  "media_type",
  "mimeType",
  "cellType",
  "edit_mode",
  "service_tier",
]);
/** The keys under which the tools put their main text. */
const TEXT_KEYS = new Set(["stdout", "content", "result", "text"]);

const isMedia = (key: string, parent: JsonObject): boolean =>
  key === "base64" || (key === "data" && ("media_type" in parent || "mimeType" in parent));

function mapStrings(value: unknown, change: (text: string, key: string) => string, key = "text"): unknown {
  if (typeof value === "string") return change(value, key);
  if (isArray(value)) return value.map((item) => mapStrings(item, change, ""));
  if (!isObject(value)) return value;
  const isKept = (item: unknown, name: string): boolean =>
    typeof item === "string" && (isMedia(name, value) || (FIXED_KEYS.has(name) && /^[a-z_/+-]{1,32}$/.test(item)));
  return mapValues(value, (item, name) => (isKept(item, name) ? item : mapStrings(item, change, name)));
}

const isBlockList = (value: unknown): value is readonly JsonObject[] =>
  isArray(value) && value.length > 0 && value.every((block) => isObject(block) && typeof block.type === "string");

/** The texts that the model reads. For a shape that is not known, that is all of its strings. */
function textsOf(output: unknown): unknown[] {
  if (typeof output === "string") return [output];
  if (isObject(output) && "stdout" in output) return [output.stdout, output.stderr];
  const main: unknown = isArray(output) ? output : (get(output, "file.content") ?? get(output, "result"));
  if (typeof main === "string") return [main];
  const texts: string[] = [];
  mapStrings(isBlockList(main) ? main : output, (text) => (texts.push(text), text));
  return texts;
}

export function resultOf({ hook_event_name, tool_response, error }: ToolEvent): ToolResult {
  if (hook_event_name === "PostToolUseFailure") return textResult(typeof error === "string" ? error : "", true);
  const texts = textsOf(tool_response).filter((text): text is string => typeof text === "string" && text !== "");
  return { content: texts.map((text) => ({ type: "text", text })) };
}

/** A tool could name any file in its output, so only a plain file in the session's own folder counts. */
export function savedOutputOf({ transcript_path, session_id, tool_response: output }: ToolEvent): string | undefined {
  const notice: unknown = isObject(output) ? output.persistedOutputPath : output;
  if (typeof notice !== "string" || typeof transcript_path !== "string") return undefined;
  const folder = join(dirname(transcript_path), session_id, "tool-results/");
  const [name] = /^[\w-]+(\.\w+)+/.exec(notice.split(folder, 2)[1] ?? "") ?? [];
  return name && lstatSync(folder + name, { throwIfNoEntry: false })?.isFile() ? folder + name : undefined;
}

const redacted = (output: unknown, redactor: Redactor): unknown => mapStrings(output, (text) => redactor.text(text));

function withheld(output: unknown, message: string): unknown {
  if (!isObject(output)) return isArray(output) ? [{ type: "text", text: message }] : message;
  // A file that was read may be an image, a PDF or a notebook.
  if (isObject(output.file))
    return { type: "text", file: { filePath: "", content: message, numLines: 1, startLine: 1, totalLines: 1 } };
  const emptied = mapValues(output, (item, key) => {
    if (key === "content" && isArray(item)) return withheld(item, message);
    return isArray(item) ? [] : key === "isImage" ? false : item;
  });
  return mapStrings(emptied, (_, key) => (TEXT_KEYS.has(key) ? message : ""));
}

export const changedOutput = (output: unknown, { text, redactor }: OutputChange): unknown =>
  redactor ? redacted(output, redactor) : withheld(output, text);
