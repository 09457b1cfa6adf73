// Finds the values that can never match the fact that they are compared with, such as a host with a port. The form of
// the value is enough to tell, so this needs no solver and no catalog.
import { isIPv6 } from "node:net";
import { CALLED_TOOLS_ROOT } from "../../core/policy/fact-declaration";
import { toolId, type Fact, type Leaf, type Policy } from "../../core/policy/model";
import type { Diagnostic } from "../../util/diagnostics";
import type { JsonDocument } from "../../util/document";
import { hasWildcard, matchesGlob } from "../../util/glob";
import { hostOf, isAbsolutePath } from "../../util/paths-and-hosts";
import { suggest } from "../../util/suggest";
import { quote } from "../../util/text";
import { comparedTexts, type ComparedText } from "./written-values";

interface Mismatch {
  /** A sentence about the values that the fact can have. */
  readonly reason: string;
  /** What the author probably meant. */
  readonly suggestion?: string;
}

export interface ImpossibleValue extends ComparedText, Mismatch {}

const KEY_FORM =
  'An MCP tool\'s key is "server/name". Any other is "namespace.name", or "functions.name" for a plain tool.';
const ID_FORM = 'An id is "namespace.name", or "functions.name" for a plain tool. "server/name" is a tool.key.';
export const GLOBS_ONLY = 'Only the operator "glob" reads * and ?.';

/** Whether each value of the fact is a tool's key: `tool.key`, or a fact that reads `calledTools` or `loadedTools`. */
export function holdsToolKeys({ name, origin, from, read, type }: Fact): boolean {
  if (origin === "core") return name === "tool.key";
  const readsKeys = from?.every(([root]) => root === CALLED_TOOLS_ROOT || root === "loadedTools") ?? false;
  return readsKeys && read === "value" && type.startsWith("string");
}

/** Why the text has the form of no key. */
export function keyMismatch(text: string, isGlob: boolean, { prefixes, tools }: Policy): Mismatch | undefined {
  if (text.includes("/")) return undefined;
  const prefix = prefixes.find((each) => each !== "" && text.startsWith(each));
  if (prefix !== undefined) {
    const key = text.slice(prefix.length).replace(/__|\./, "/");
    return {
      reason: `This is a name that the model sees, not a key. ${KEY_FORM}`,
      suggestion: key.includes("/") ? key : isGlob ? `${key}/*` : undefined,
    };
  }
  if (text.includes(".") || (isGlob && hasWildcard(text))) return undefined;
  const joined = text.replace(/__|:/, "/");
  return {
    reason: KEY_FORM,
    suggestion: tools.has(toolId(text)) ? toolId(text) : joined === text ? undefined : joined,
  };
}

function idMismatch(text: string, isGlob: boolean, { tools }: Policy): Mismatch | undefined {
  const mayHaveDot = text.includes(".") || (isGlob && hasWildcard(text));
  if (mayHaveDot && !/^[^.*?]*\//.test(text)) return undefined;
  return { reason: ID_FORM, suggestion: tools.has(toolId(text)) ? toolId(text) : undefined };
}

/** A glob whose colon may be part of an IPv6 address, such as `*fd00:*`. */
const IN_IPV6 = /^[*?][\da-f:*?]*[*?]$/;

/** What a host never has, each with the correction. They apply in this order. */
const HOST_FAULTS: readonly (readonly [fault: string, correct: (text: string) => string])[] = [
  ["has no spaces", (text) => text.trim()],
  ["has no scheme", (text) => text.replace(/^[^/]*:\/\//, "")],
  ["has no path", (text) => text.replace(/[/#].*/, "")],
  ["has no user name", (text) => text.replace(/.*@/, "")],
  ["has an IPv6 address in brackets", (text) => (isIPv6(text) ? `[${text}]` : text)],
  ["has no port", (text) => (IN_IPV6.test(text) ? text : text.replace(/^(\[.*\]|[^[:]*):[\d*?]*$/, "$1"))],
  ["is in lower case", (text) => text.toLowerCase()],
  ["has no trailing dot", (text) => text.replace(/(?<=[^.])\.+$/, "")],
  ["has no leading dot", (text) => text.replace(/^\./, "*.")],
  ["has non-ASCII letters in punycode", (text) => (/\P{ASCII}/u.test(text) && hostOf(`https://${text}`)) || text],
  ["has an IP address in its usual form", (text) => (!hasWildcard(text) && hostOf(`https://${text}`)) || text],
];

function hostMismatch(text: string, isGlob: boolean): Mismatch | undefined {
  if (/^[\da-f.:[\]]+\/\d+$/i.test(text)) return { reason: "A host is one name or address, not a range." };
  const faults: string[] = [];
  let host = text;
  for (const [fault, correct] of HOST_FAULTS) {
    if (correct(host) !== host) faults.push(fault);
    host = correct(host);
  }
  const isHost = hasWildcard(host) ? !/[\s\\]/.test(host) : hostOf(`https://${host}`) === host;
  if (!isHost) return { reason: "No URL has such a host." };
  if (faults.length === 0) return undefined;
  const hint = !isGlob && hasWildcard(host) ? ` ${GLOBS_ONLY}` : "";
  return { reason: `A host ${faults.join(", and ")}.${hint}`, suggestion: host };
}

function enumMismatch(text: string, isGlob: boolean, fact: Fact): Mismatch | undefined {
  const allowed = [...fact.enum!, fact.default].filter((item) => typeof item === "string");
  if (allowed.some((item) => (isGlob ? matchesGlob(item, text) : item === text))) return undefined;
  return { reason: `Its enum is ${quote(fact.enum)}.`, suggestion: suggest(text, allowed) };
}

function folderMismatch(text: string): Mismatch | undefined {
  if (!isAbsolutePath(text))
    return { reason: '"under" takes absolute paths, which start with / and hold no backslash.' };
  if (!text.includes("*")) return undefined;
  const reason = '"under" reads no wildcard, and covers everything inside a folder.';
  return { reason, suggestion: /^([^*]+)\/\*+$/.exec(text)?.[1] };
}

/** The parts of a regular expression: an escape, a class, a group that holds no group, or a character, and a count. */
const REGEX_PART =
  /(\\[pPx]\{[^}]*\}|\\[pP].|\\x..|\\.|\[(?:\\.|[^\]])+\]|\((?:\\.|[^()])*\)|.)([*+?]\??|\{[\d,]+\}\??)?/gsu;

/** A glob that matches at least the texts in which the regular expression is found. */
function globCovering(regex: string): string {
  const parts = [...regex.matchAll(REGEX_PART)];
  if (/\(\?[a-z]|\\Q|\[:/i.test(regex) || parts.some(([, atom]) => /^[|()]$/.test(atom!))) return "*";
  const glob = parts.map(([, atom, count]) => {
    if (atom === "^" || atom === "$") return "";
    return !count && /^(\\[^\w*?]|[^.\\])$/u.test(atom!) ? atom!.replace("\\", "") : "*";
  });
  return `${regex.startsWith("^") ? "" : "*"}${glob.join("")}${parts.at(-1)?.[0] === "$" ? "" : "*"}`;
}

function mismatchOf(compared: ComparedText, policy: Policy): Mismatch | undefined {
  const { text, fact, syntax } = compared;
  // An empty string means "not set".
  if (text === "" || text === fact.default || syntax === "command") return undefined;
  if (syntax === "folder") return folderMismatch(text);
  if (syntax === "regex") {
    const mismatch = mismatchOf({ ...compared, text: globCovering(text), syntax: "glob" }, policy);
    return mismatch && { reason: mismatch.reason };
  }
  const isGlob = syntax === "glob";
  if (fact.enum) return enumMismatch(text, isGlob, fact);
  const hasForm = holdsToolKeys(fact) || fact.name === "tool.id" || fact.read === "host";
  if (!hasForm) return undefined;
  const mismatch =
    fact.read === "host"
      ? hostMismatch(text, isGlob)
      : (fact.name === "tool.id" ? idMismatch : keyMismatch)(text, isGlob, policy);
  return mismatch ?? (!isGlob && hasWildcard(text) ? { reason: GLOBS_ONLY } : undefined);
}

/** Says why the text can never match its fact, or returns undefined if it can. */
export function asImpossible(compared: ComparedText, policy: Policy): ImpossibleValue | undefined {
  const mismatch = mismatchOf(compared, policy);
  return mismatch && { ...compared, ...mismatch };
}

/**
 * The literals, globs and list items of a comparison that can never match its fact. They may be written in the
 * comparison, in the default of the value that it reads, in a layer that sets the value, or in one of `toggles`.
 */
export function impossibleValues(leaf: Leaf, policy: Policy, toggles: readonly JsonDocument[] = []): ImpossibleValue[] {
  return comparedTexts(leaf, policy, toggles).flatMap((compared) => asImpossible(compared, policy) ?? []);
}

/** A warning at the place where the value is written. */
export function diagnoseImpossible({ text, fact, reason, suggestion, document, path }: ImpossibleValue): Diagnostic {
  const message = `${quote(text)} can never match ${fact.name}. ${reason}`;
  return document.diagnose({ code: "matches_nothing", path, message, suggestion }, "warning");
}
