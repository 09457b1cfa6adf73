// Reads a resource. The call has one URI, but the answer may hold other resources, and each URI has several spellings.
// So this module passes on only what that one call is judged strictly enough for.
import { ProtocolErrorCode } from "@modelcontextprotocol/server";
import { READ_RESOURCE } from "../../../core/step/access-tools";
import type { ToolResult } from "../../../providers/types";
import { ServerError } from "../../../runtime/mcp/server-error";
import type { CallOptions } from "../../../runtime/mcp/types";
import { resultFactsOf } from "../../../runtime/session/result-facts";
import type { JsonObject } from "../../../util/json";
import type { CallTarget } from "../client-conversation";
import { isStricter, type AccessView } from "./access-view";
import type { FoundResource } from "./resources";
import { objectsIn, resultOfContents } from "./results";
import type { AccessTool } from "./served-tools";
import { spellingsOfUri } from "./uris";

const STRICTER_SPELLING = "Another spelling of this URI has stricter rules. Leave out its fragment, query or escapes.";

/**
 * True if a read of `uri`, in any spelling, would mask, withhold or label this content by a rule that does not fire for
 * the URI that the call has.
 */
async function missesRule(
  { plan }: AccessView,
  { entry, index }: AccessTool,
  content: JsonObject,
  { uri, calledUri }: { readonly uri: string; readonly calledUri: string },
): Promise<boolean> {
  const others = spellingsOfUri(uri).filter((spelling) => spelling !== calledUri);
  if (others.length === 0) return false;
  const { calls } = plan.result;
  const result = resultFactsOf(resultOfContents([content], {}));
  const firedFor = async (spelling: string): Promise<string[]> => {
    const call = { caller: "model", arguments: { uri: spelling }, calledTools: [] } as const;
    const labels = (await calls.judge(index, call))
      .steps()
      .filter(({ event, outcome }) => event.type === "label" && outcome === "applied");
    const { reasons } = await calls.results.judge(entry, { ...call, result });
    return [...labels, ...reasons].map(({ rule }) => String(rule));
  };
  const fired = await firedFor(calledUri);
  return (await Promise.all(others.map(firedFor))).flat().some((rule) => !fired.includes(rule));
}

/** A server may answer with other resources too, such as a folder's files. */
async function permittedContents(
  access: AccessView,
  { tool, uri }: FoundResource,
  calledUri: string,
  answer: JsonObject,
): Promise<JsonObject[]> {
  const contents = objectsIn(answer.contents).map((each) => (typeof each.uri === "string" ? each : { ...each, uri }));
  const otherUris = contents.map((each) => each.uri as string).filter((each) => each !== uri);
  const [requested, ...others] = otherUris.length > 0 ? await access.decideUris(tool, [uri, ...otherUris]) : [];
  const limit = requested?.decision === "ask" ? "ask" : "allow";
  const refused = new Set(otherUris.filter((_, at) => isStricter(others[at]!.decision, limit)));

  const permitted: JsonObject[] = [];
  for (const content of contents) {
    if (await missesRule(access, tool, content, { uri, calledUri }))
      throw new ServerError(ProtocolErrorCode.InvalidParams, STRICTER_SPELLING);
    const own = content.uri as string;
    const isPermitted =
      own === uri || (!refused.has(own) && !(await missesRule(access, tool, content, { uri: own, calledUri })));
    if (isPermitted) permitted.push(content);
  }
  return permitted;
}

/**
 * The call that reads a resource. The rules get the strictest spelling of the URI, and the server gets the client's.
 */
export async function resourceCall(access: AccessView, { tool, uri }: FoundResource): Promise<CallTarget> {
  const spelling = spellingsOfUri(uri).length === 1 ? uri : (await access.decideUris(tool, [uri]))[0]!.spelling;
  const send = async (args: JsonObject, options: CallOptions): Promise<ToolResult> => {
    const calledUri = String(args.uri);
    const sent = { tool, uri: calledUri === spelling ? uri : calledUri };
    const answer = await access.servers.request(tool.server, READ_RESOURCE, { uri: sent.uri }, options);
    return resultOfContents(await permittedContents(access, sent, calledUri, answer), answer);
  };
  return { name: tool.entry.key, arguments: { uri: spelling }, access: { entry: tool.entry, send } };
}
