// Completes an argument of a prompt or a template. A completion is no call, so it is recorded nowhere and cannot wait
// for an approval. It suggests only values with which the read would be allowed outright.
import {
  ProtocolError,
  ProtocolErrorCode,
  ResourceNotFoundError,
  UriTemplate,
  type CompleteRequestParams,
  type CompleteResult,
} from "@modelcontextprotocol/server";
import attempt from "lodash/attempt";
import isEmpty from "lodash/isEmpty";
import { Redactor } from "../../../core/redaction/redactor";
import type { CallOptions } from "../../../runtime/mcp/types";
import { compact, isArray, isObject, type JsonObject } from "../../../util/json";
import { toolMasking } from "../servers/server-output";
import type { AccessView } from "./access-view";
import { boundArguments, findPrompt, unknownPrompt } from "./prompts";
import { findResource } from "./resources";
import { isServed, type AccessTool } from "./served-tools";

/** MCP's limit on the values of one completion. */
const MAX_VALUES = 100;
const NO_VALUES: CompleteResult = { completion: { values: [] } };

type Variables = Record<string, string>;

/** The prompt or template whose argument is completed. */
interface Subject {
  readonly tool: AccessTool;
  /** The reference as the server knows it. */
  readonly ref: JsonObject;
  /** The arguments whose values the policy sets. */
  readonly bound: Variables;
  /** For each set of variables, whether the read is allowed. Undefined stands for the subject itself. */
  areAllowed(variables: readonly (Variables | undefined)[]): Promise<boolean[]>;
}

function promptSubject(access: AccessView, given: string, sent: Variables): Subject {
  const prompt = findPrompt(access, given);
  const { tool, rawName: name } = prompt;
  if (!isServed(tool)) throw unknownPrompt(given);
  const areAllowed: Subject["areAllowed"] = async (variables) => {
    const calls = variables.map((args) => compact({ name, arguments: args }));
    return (await access.decide(tool, calls)).map((decision) => decision === "allow");
  };
  return { tool, ref: { type: "ref/prompt", name }, bound: boundArguments(access, prompt, sent), areAllowed };
}

async function templateSubject(access: AccessView, given: string, signal?: AbortSignal): Promise<Subject> {
  const { tool, uri } = await findResource(access, given, signal);
  if (!isServed(tool)) throw new ResourceNotFoundError(given);
  const template = attempt(() => new UriTemplate(uri));
  if (template instanceof Error) throw new ProtocolError(ProtocolErrorCode.InvalidParams, "The template is invalid.");
  const areAllowed: Subject["areAllowed"] = async (variables) => {
    const uris = variables.map((each) => (each ? template.expand(each) : uri));
    return (await access.decideUris(tool, uris)).map(({ decision }) => decision === "allow");
  };
  return { tool, ref: { type: "ref/resource", uri }, bound: {}, areAllowed };
}

export async function complete(
  access: AccessView,
  { ref, argument, context: given }: CompleteRequestParams,
  options: CallOptions,
): Promise<CompleteResult> {
  const subject =
    ref.type === "ref/prompt"
      ? promptSubject(access, ref.name, { ...given?.arguments })
      : await templateSubject(access, ref.uri, options.signal);
  const { server, entry } = subject.tool;
  const masking = toolMasking(access.plan.result, entry);
  const [isAllowed] = await subject.areAllowed([undefined]);
  if (!masking || !isAllowed || Object.hasOwn(subject.bound, argument.name)) return NO_VALUES;
  const context = isEmpty(subject.bound) ? given : { ...given, arguments: { ...given?.arguments, ...subject.bound } };

  // The gateway offers completion for all its servers, and some of them have none.
  const { completion } = await access.servers
    .request(server, "completion/complete", compact({ ref: subject.ref, argument, context }), options)
    .catch((): JsonObject => ({}));
  if (!isObject(completion) || !isArray(completion.values)) return NO_VALUES;

  const offered = completion.values.filter((value) => typeof value === "string").slice(0, MAX_VALUES);
  const allowed = await subject.areAllowed(offered.map((value) => ({ ...context?.arguments, [argument.name]: value })));
  const redactor = new Redactor(masking);
  const values = offered.filter((value, at) => allowed[at] && redactor.text(value) === value);
  // The server's count would tell how many values the policy has removed.
  const total = values.length === offered.length && Number.isInteger(completion.total) ? completion.total : undefined;
  const hasMore = typeof completion.hasMore === "boolean" ? completion.hasMore : undefined;
  return { completion: compact({ values, total: total as number | undefined, hasMore }) };
}
