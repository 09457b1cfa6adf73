// Removes from a server's data the fields that a client would reject. A client rejects a whole message for one such
// field, as for a `null` in place of an optional string. Keys that MCP does not define pass unchanged.
import { isSpecType } from "@modelcontextprotocol/server";
import attempt from "lodash/attempt";
import { literalOf, roundNumbers } from "../../../util/exact-numbers";
import { isArray, isObject, own, put, type JsonObject } from "../../../util/json";

/** Returns the value without its invalid parts, or undefined if nothing valid is left. */
type Cleaner<T = unknown> = (value: unknown) => T | undefined;
type Fields = Readonly<Record<string, Cleaner>>;

const keptIf =
  (isValid: (value: unknown) => boolean): Cleaner =>
  (value) =>
    isValid(value) ? value : undefined;

const oneOf = (...allowed: unknown[]): Cleaner => keptIf((value) => allowed.includes(value));

const listOf =
  (clean: Cleaner): Cleaner =>
  (value) =>
    isArray(value) ? value.map(clean).filter((item) => item !== undefined) : undefined;

function objectOf(required: Fields, optional: Fields): Cleaner<JsonObject> {
  const fields = { ...required, ...optional };
  const requiredKeys = Object.keys(required);
  return (value) => {
    if (!isObject(value)) return undefined;
    const result: JsonObject = {};
    for (const key of Object.keys(value)) {
      const clean = own(fields, key);
      const item = clean ? clean(value[key]) : value[key];
      if (item !== undefined) put(result, key, item);
    }
    const isEmptied = Object.keys(result).length === 0 && Object.keys(value).length > 0;
    return !isEmptied && requiredKeys.every((key) => key in result) ? result : undefined;
  };
}

const string = keptIf((value) => typeof value === "string" && literalOf(value) === undefined);
const boolean = keptIf((value) => typeof value === "boolean");
const number = keptIf((value) => Number.isFinite(roundNumbers(value)));
const object = keptIf(isObject);
const base64 = keptIf((value) => typeof value === "string" && typeof attempt(atob, value) === "string");

const annotations = objectOf(
  {},
  {
    audience: listOf(oneOf("user", "assistant")),
    priority: keptIf((priority) => isSpecType.Annotations({ priority: roundNumbers(priority) })),
    lastModified: keptIf((lastModified) => isSpecType.Annotations({ lastModified })),
  },
);
const icons = listOf(
  objectOf({ src: string }, { mimeType: string, sizes: listOf(string), theme: oneOf("light", "dark") }),
);
const toolAnnotations = objectOf(
  {},
  { title: string, readOnlyHint: boolean, destructiveHint: boolean, idempotentHint: boolean, openWorldHint: boolean },
);

const DESCRIBED: Fields = { title: string, description: string, icons, _meta: object };
const RESOURCE: Fields = { ...DESCRIBED, mimeType: string, annotations, size: number };
const BLOCK: Fields = { annotations, _meta: object };

const namedResource = objectOf({ uri: string, name: string }, RESOURCE);
const namedTemplate = objectOf({ uriTemplate: string, name: string }, RESOURCE);
const contents = objectOf({ uri: string }, { mimeType: string, text: string, blob: base64, _meta: object });
const media = objectOf({ data: base64, mimeType: string }, BLOCK);

/** MCP requires a name, and the address can serve as one. */
const withName = (value: unknown, addressKey: string): unknown =>
  isObject(value) && typeof value.name !== "string" ? { ...value, name: value[addressKey] } : value;

export const cleanResource: Cleaner<JsonObject> = (value) => namedResource(withName(value, "uri"));

export const cleanResourceTemplate: Cleaner<JsonObject> = (value) => namedTemplate(withName(value, "uriTemplate"));

/** Cleans one item of the `contents` that `resources/read` returns. */
export const cleanResourceContents: Cleaner<JsonObject> = (value) => {
  const cleaned = contents(value);
  return cleaned && ("text" in cleaned || "blob" in cleaned) ? cleaned : undefined;
};

export const cleanPrompt = objectOf(
  { name: string },
  {
    ...DESCRIBED,
    arguments: listOf(objectOf({ name: string }, { title: string, description: string, required: boolean })),
  },
);

/** Cleans the fields of a tool other than its name and schemas. */
export const cleanToolFields = objectOf(
  {},
  {
    ...DESCRIBED,
    annotations: toolAnnotations,
    execution: objectOf({}, { taskSupport: oneOf("required", "optional", "forbidden") }),
  },
);

const BLOCKS: Readonly<Record<string, Cleaner<JsonObject>>> = {
  text: objectOf({ text: string }, BLOCK),
  image: media,
  audio: media,
  resource: objectOf({ resource: cleanResourceContents }, BLOCK),
  resource_link: cleanResource,
};

/** Cleans a content block. Undefined also for a type that MCP does not define. */
export const cleanBlock: Cleaner<JsonObject> = (value) =>
  isObject(value) && typeof value.type === "string" ? own(BLOCKS, value.type)?.(value) : undefined;
