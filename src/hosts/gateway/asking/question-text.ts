// Prepares a server's question for the client: it says which server asks, and the result rules have masked it.
import { ProtocolError, ProtocolErrorCode } from "@modelcontextprotocol/server";
import isEqual from "lodash/isEqual";
import mapKeys from "lodash/mapKeys";
import mapValues from "lodash/mapValues";
import pick from "lodash/pick";
import { say, type Wording } from "../../../core/policy/wording";
import { Redactor, type Redaction } from "../../../core/redaction/redactor";
import { isArray, isObject, toArray, withoutKeys, type JsonObject } from "../../../util/json";
import { printable, visible } from "../../../util/text";
import { APPROVE_FIELD } from "./approval";

/** A message with more lines or characters may scroll its first line away, so that line is repeated at its end. */
const LONG_MESSAGE = { lines: 10, length: 600 };
const SERVER_META_KEY = "specplan/server";

/** The server that asks, and what the caller's policy makes of its words. */
export interface QuestionSource {
  readonly server: string;
  readonly wording: Wording;
  readonly redactions: readonly Redaction[];
}

/** The error that a server gets in place of an answer. */
export const questionRefusal = (reason: string, code = ProtocolErrorCode.InvalidRequest): ProtocolError =>
  new ProtocolError(code, `The gateway did not pass this request on. ${reason}`);

const malformed = (reason: string): ProtocolError => questionRefusal(reason, ProtocolErrorCode.InvalidParams);

const labelOf = ({ server, wording }: QuestionSource): string =>
  say(wording.serverQuestion, { name: visible(JSON.stringify(server)) });

/** Each of the server's lines is marked as a quotation, so that none can pass for the gateway's own. */
function labelled(message: string, source: QuestionSource): string {
  const label = labelOf(source);
  const lines = message.trim().split(/\r?\n/);
  const quoted = lines.map((line) => `> ${printable(line.replaceAll("\t", "  "))}`).join("\n");
  const isLong = lines.length > LONG_MESSAGE.lines || quoted.length > LONG_MESSAGE.length;
  return [label, quoted, ...(isLong ? [label] : [])].join("\n");
}

/** Converts each string in a JSON value, and each key. */
function mapStrings(value: unknown, convert: (text: string) => string): unknown {
  if (typeof value === "string") return convert(value);
  if (isArray(value)) return value.map((item) => mapStrings(item, convert));
  if (!isObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [convert(key), mapStrings(item, convert)]));
}

/** Escapes the characters with which a form's text could move a terminal's cursor, and so overwrite the first line. */
const withoutControls = (text: string): string =>
  text.replace(/\r\n|\p{Cc}/gu, (found) => (["\r\n", "\n", "\t"].includes(found) ? found : printable(found)));

/** The values that a field lets the person choose from. */
function choicesOf(field: unknown): unknown[] {
  if (!isObject(field)) return [];
  const nested = [field.items, ...toArray(field.oneOf), ...toArray(field.anyOf)];
  return [...toArray(field.enum), ...toArray(field.const), ...nested.flatMap(choicesOf)];
}

/** A mask must not come back as an answer. So a masked default is dropped, and a masked name or choice refuses. */
function maskedField(name: string, field: unknown, redactor: Redactor): unknown {
  const isMasked = (value: unknown): boolean => !isEqual(redactor.json({ [name]: value }), { [name]: value });
  if (redactor.text(name) !== name || choicesOf(field).some(isMasked))
    throw questionRefusal("The policy would mask the name or a choice of a field.");
  const kept =
    isObject(field) && "default" in field && isMasked(field.default) ? withoutKeys(field, ["default"]) : field;
  return mapStrings(kept, (text) => redactor.json(text));
}

function maskedSchema({ properties, ...rest }: JsonObject, redactor: Redactor): JsonObject {
  return {
    ...(mapStrings(rest, (text) => redactor.json(text)) as JsonObject),
    properties: mapValues(properties as JsonObject, (field, name) => maskedField(name, field, redactor)),
  };
}

/** Each field's default and choices under the field's name, where a redaction by `fields` looks for them. */
const valuesByField = (properties: JsonObject): JsonObject =>
  mapValues(properties, (field) => [...toArray(isObject(field) ? field.default : undefined), ...choicesOf(field)]);

/** Only an approval has the field `approve`. This is the name that a server's field of that name has for the client. */
function aliasIn(properties: JsonObject): string {
  let alias = `server_${APPROVE_FIELD}`;
  while (Object.hasOwn(properties, alias)) alias += "_";
  return alias;
}

function withoutApproveField(schema: JsonObject): JsonObject {
  const properties = schema.properties as JsonObject;
  if (!Object.hasOwn(properties, APPROVE_FIELD)) return schema;
  const rename = <T>(name: T): T | string => (name === APPROVE_FIELD ? aliasIn(properties) : name);
  return {
    ...schema,
    properties: mapKeys(properties, (_, name) => rename(name)),
    ...(isArray(schema.required) && { required: schema.required.map(rename) }),
  };
}

function formForClient(params: JsonObject, message: string, source: QuestionSource): JsonObject {
  const { requestedSchema: given } = params;
  if (!isObject(given) || !isObject(given.properties)) throw malformed("It has no requestedSchema with properties.");
  const redactor =
    source.redactions.length > 0 &&
    new Redactor(source.redactions).withCopiesFrom(valuesByField(given.properties), [message]);
  const schema = withoutApproveField(redactor ? maskedSchema(given, redactor) : given);
  return {
    ...pick(params, "mode"),
    message: labelled(redactor ? redactor.text(message) : message, source),
    requestedSchema: mapStrings(schema, withoutControls),
  };
}

function linkForClient({ url, elicitationId }: JsonObject, message: string, source: QuestionSource): JsonObject {
  if (typeof url !== "string" || !URL.canParse(url) || printable(url) !== url) throw malformed("Its url is not valid.");
  const redactor = new Redactor(source.redactions).withCopiesFrom(undefined, [message, url]);
  const id = typeof elicitationId === "string" ? elicitationId : undefined;
  if ([url, id ?? ""].some((text) => redactor.text(text) !== text))
    throw questionRefusal("The policy would mask a part of its url or its id.");
  return { mode: "url", message: labelled(redactor.text(message), source), url, ...(id && { elicitationId: id }) };
}

/**
 * The server's `_meta` is left out, because a client may read from it that the question is one of its own approvals.
 *
 * @throws ProtocolError if the question cannot be passed on.
 */
export function elicitationForClient(params: JsonObject, source: QuestionSource): JsonObject {
  const { mode, message } = params;
  if (typeof message !== "string") throw malformed("It has no message.");
  const passed = (mode === "url" ? linkForClient : formForClient)(params, message, source);
  return { ...passed, _meta: { [SERVER_META_KEY]: source.server } };
}

/** Gives the fields of an answer the names that they have in the server's question. */
export function answerForServer(answer: JsonObject, { requestedSchema: schema }: JsonObject): JsonObject {
  const properties = isObject(schema) && schema.properties;
  if (!isObject(properties) || !Object.hasOwn(properties, APPROVE_FIELD) || !isObject(answer.content)) return answer;
  const alias = aliasIn(properties);
  return { ...answer, content: mapKeys(answer.content, (_, name) => (name === alias ? APPROVE_FIELD : name)) };
}

/**
 * To the client, all servers behind the gateway are one server. So the system prompt says which server asks, and even
 * `includeContext: "thisServer"` is dropped.
 */
export function samplingForClient(params: JsonObject, source: QuestionSource): JsonObject {
  const { server, redactions } = source;
  const passed = withoutKeys(params, ["includeContext", "task", "_meta"]);
  const masked = redactions.length > 0 ? new Redactor(redactions).withCopiesFrom(passed, []).json(passed) : passed;
  const { systemPrompt: own } = masked;
  const systemPrompt = [labelOf(source), ...(typeof own === "string" ? [own] : [])].join("\n\n");
  return { ...masked, systemPrompt, _meta: { [SERVER_META_KEY]: server } };
}
