// Gemini CLI.
import pick from "lodash/pick";
import { isObject, toArray, withoutKeys } from "../../../util/json";
import { ORDERING_PARAMETER } from "../../client-parameters";
import { blocking, specificTo, type Client } from "./client";

/** After this line, a prompt holds the files that the user has named with `@`. */
const ATTACHMENTS = "--- Content from referenced files ---";
/** What another hook has added to the prompt, such as a page or a ticket. */
const HOOK_CONTEXT = /^<hook_context>.*<\/hook_context>/s;
/** The shell tool reports a command that fails as a success, with one of these lines after the output. */
const FAILED_COMMAND = /^(Exit Code: -?[1-9]\d*|Signal: \w+|Command was .*cancelled.*)$/m;
const [OPENING, CLOSING] = ["<untrusted_context>\n", "\n</untrusted_context>"];

const unwrapped = (text: string): string =>
  text.startsWith(OPENING) && text.endsWith(CLOSING) ? text.slice(OPENING.length, -CLOSING.length) : text;

/** The texts in what the model gets, which is a string, a part or a list of parts. */
function textsOf(output: unknown): string[] {
  const parts = toArray(isObject(output) ? output.llmContent : output);
  return parts.map((part) => (isObject(part) ? part.text : part)).filter((text) => typeof text === "string");
}

export const gemini: Client = {
  projectOf: ({ cwd }) => cwd,

  userWordsOf: ({ prompt }) => (prompt as string).replace(HOOK_CONTEXT, "").split(ATTACHMENTS, 1)[0]!,

  mcpNameOf({ mcp_context: context }) {
    if (!isObject(context)) return undefined;
    return { server: String(context.server_name), tool: String(context.tool_name), config: context };
  },

  argumentsOf: ({ tool_input }) => withoutKeys(tool_input, [ORDERING_PARAMETER]),

  resultOf({ tool_input, tool_response: output }) {
    const texts = textsOf(output).map(unwrapped);
    const hasFailedCommand = "command" in tool_input && texts.some((text) => FAILED_COMMAND.test(text));
    const isError = hasFailedCommand || (isObject(output) && !!output.error);
    return { content: texts.map((text) => ({ type: "text", text })), isError };
  },

  withArguments: (event, args) =>
    specificTo(event, { tool_input: { ...args, ...pick(event.tool_input, ORDERING_PARAMETER) } }),

  // The prompt shows `systemMessage`, and not `reason`.
  ask: (question) => ({ decision: "ask", reason: question, systemMessage: question }),

  // A redacted output keeps the tag that tells the model not to trust it.
  replaceOutput: ({ tool_response: output }, { text, redactor }) =>
    blocking(redactor ? redactor.text(textsOf(output).join("\n")) : text),
};
