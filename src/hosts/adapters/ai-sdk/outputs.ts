// Converts between the outputs of tools and the results that the session judges.
import type { JSONValue } from "ai";
import type { Wording } from "../../../core/policy/wording";
import { imagesOf, textOf, textResult, toolOutputOf, type ToolOutput } from "../../../providers/tool-output";
import { resultFactsOf } from "../../../runtime/session/result-facts";
import { isMcpResult } from "../../../runtime/session/results";
import { isObject } from "../../../util/json";
import { toJsonText } from "../../../util/to-json";
import type { ResultChange, ToolOutcome } from "../shared/types";
import type { ModelOutput, SdkTool } from "./sdk-types";

export const isAsyncIterable = (value: unknown): value is AsyncIterable<unknown> =>
  isObject(value) && Symbol.asyncIterator in value;

/** The final output of a tool that streams its output. Any other output is returned unchanged. */
export async function finalOutputOf(given: unknown): Promise<unknown> {
  if (!isAsyncIterable(given)) return given;
  let last: unknown;
  for await (const item of given) last = item;
  return last;
}

/** How the SDK renders the output of a tool that has no `toModelOutput`. */
export const defaultOutputOf = (output: unknown): ModelOutput =>
  typeof output === "string" ? { type: "text", value: output } : { type: "json", value: (output ?? null) as JSONValue };

/** What the model gets for the output of a session's tool. The output may have come back from a browser. */
export function modelOutputOf(output: unknown, wording: Wording): ModelOutput {
  if (!isMcpResult(output)) return defaultOutputOf(output);
  const outcome = toolOutputOf(output, wording);
  if (outcome.isError || imagesOf(outcome).length === 0)
    return { type: outcome.isError ? "error-text" : "text", value: textOf(outcome) };
  const value = outcome.parts.map((part) =>
    typeof part === "string"
      ? { type: "text" as const, text: part }
      : { type: "image-data" as const, data: part.data, mediaType: part.mimeType },
  );
  return { type: "content", value };
}

const isFailure = ({ type }: ModelOutput): boolean => !["text", "json", "content"].includes(type);

function textIn(rendered: ModelOutput): string {
  if (rendered.type === "execution-denied") return rendered.reason ?? "";
  if (rendered.type === "content")
    return rendered.value.flatMap((item) => (item.type === "text" ? item.text : [])).join("\n");
  return typeof rendered.value === "string" ? rendered.value : (toJsonText(rendered.value) ?? "");
}

/** The text or JSON that the model reads of an output, which the tool's own `toModelOutput` has rendered. */
function resultOf(rendered: ModelOutput, output: unknown): unknown {
  // The SDK's MCP client renders a server's error as ordinary content.
  if (isFailure(rendered) || (isMcpResult(output) && output.isError)) return textResult(textIn(rendered), true);
  return rendered.type === "json" ? rendered.value : textIn(rendered);
}

/** What the session gets for an output. The rules read the tool's own data, however the tool renders it. */
export function outcomeOf(tool: SdkTool, output: unknown, rendered: ModelOutput | undefined): ToolOutcome {
  // A provider reads the fields of its own tool's output, so no truncated text can replace them.
  const isFixed = tool.type === "provider" && (rendered ? rendered.type === "json" : typeof output !== "string");
  if (isFixed) return { data: output, isUnfinished: isObject(output) && output.status === "failed" };
  if (!rendered) return { result: output };
  const result = resultOf(rendered, output);
  if (!isMcpResult(output)) return { result, extras: output, data: typeof output === "object" ? output : undefined };
  return { result, extras: output.content, data: resultFactsOf(output).data };
}

/** Returns the same object if nothing in it is masked. */
export function maskedRendering(rendered: ModelOutput, { mask, maskBlock }: ResultChange): ModelOutput {
  if (!("value" in rendered)) return mask(rendered);
  if (rendered.type !== "content") {
    const value = mask(rendered.value);
    return value === rendered.value ? rendered : ({ ...rendered, value } as ModelOutput);
  }
  const value = rendered.value.map(maskBlock);
  return value.every((item, at) => item === rendered.value[at]) ? rendered : { ...rendered, value };
}

/** Takes the place of an output from which the tool's `toModelOutput` would make data that must be masked. */
export const asStoredRendering = (rendered: ModelOutput): unknown => ({ specplanModelOutput: rendered });

export const storedRenderingIn = (output: unknown): ModelOutput | undefined =>
  isObject(output) && isObject(output.specplanModelOutput) ? (output.specplanModelOutput as ModelOutput) : undefined;

/** A rendered output with the text that the policy gives it. Its media stay. */
export function withTextOf(replacement: ToolOutput, rendered: ModelOutput | undefined): ModelOutput {
  const text = textOf(replacement);
  if (rendered?.type !== "content") return { type: replacement.isError ? "error-text" : "text", value: text };
  return { ...rendered, value: [{ type: "text", text }, ...rendered.value.filter(({ type }) => type !== "text")] };
}
