// Random schemas in each draft, and values to try on them.
import fc from "fast-check";

const some = fc.constantFrom;
const object = (model: Record<string, fc.Arbitrary<unknown>>) => fc.record(model, { noNullPrototype: true });
const few = (item: fc.Arbitrary<unknown>) => fc.array(item, { minLength: 1, maxLength: 2 });

export const DRAFTS = {
  "04": "http://json-schema.org/draft-04/schema#",
  "07": "http://json-schema.org/draft-07/schema#",
  "2019": "https://json-schema.org/draft/2019-09/schema",
  "2020": "https://json-schema.org/draft/2020-12/schema",
};
export type Draft = keyof typeof DRAFTS;

const key = some("a", "a", "b", "b", "$top", "f[x]", "x-y");
const byKey = (item: fc.Arbitrary<unknown>) =>
  fc.dictionary(key, item, { minKeys: 1, maxKeys: 3, noNullPrototype: true });
const small = fc.integer({ min: 0, max: 2 });

const MALFORMED = [
  ...[{ examples: "a" }, { deprecated: "yes" }, { minItems: -1 }, { maxLength: 1.5 }, { multipleOf: 0 }, { enum: [] }],
  ...[{ required: true }, { type: ["string", "string"] }, { type: "float" }, { uniqueItems: "true" }, { anyOf: [] }],
  ...[{ pattern: "(" }, { patternProperties: { "[": {} } }, { properties: [] }, { items: "string" }, { $id: "#/a" }],
  ...[
    { $ref: "#/nowhere" },
    { $ref: 7 },
    { $anchor: "1 2" },
    { nullable: true },
    { dependencies: { a: 7 } },
    { id: 7 },
  ],
  ...[{ dependentRequired: { a: ["b", "b"] } }, { $defs: { x: 7 } }, { $comment: 7 }, { $dynamicRef: "#x" }],
  ...[{ unevaluatedItems: 7 }, { contentSchema: { type: 7 } }, { description: "\ud83c" }, { exclusiveMaximum: true }],
];

/** `$ref: "?"` is a placeholder. `withReferences` gives it a target once the whole schema exists. */
function nodeOf(draft: Draft, allowMalformed: boolean) {
  const leaf = fc.oneof(
    object({ type: some("string", "integer", "array", "object", ["string", "null"]) }),
    object({ pattern: some("^a", "^(?!a)", "^\\p{Lu}", "a\\-b") }),
    draft === "04" ? object({ minimum: small, exclusiveMinimum: fc.boolean() }) : object({ exclusiveMinimum: small }),
    draft === "04" ? object({ maximum: small, exclusiveMaximum: fc.boolean() }) : object({ maximum: small }),
    object({ enum: fc.uniqueArray(some<unknown>("a", 1, null), { minLength: 1 }) }),
    object({ required: fc.uniqueArray(key, { minLength: 1, maxLength: 2 }) }),
    object({ dependentRequired: byKey(fc.constant(["b"])) }),
    { arbitrary: object({ $ref: fc.constant("?") }), weight: 2 },
    { arbitrary: some(...MALFORMED), weight: allowMalformed ? 4 : 0 },
  );
  return fc.letrec<any>((tie) => {
    const closing = fc.oneof(tie("node"), fc.boolean());
    const container = fc.oneof(
      object({ properties: byKey(tie("node")), additionalProperties: closing }),
      object({ items: tie("node") }),
      draft === "2020"
        ? object({ prefixItems: few(tie("node")), items: closing })
        : object({ items: few(tie("node")), additionalItems: closing }),
      object({ dependencies: byKey(fc.oneof(tie("node"), fc.constant(["a"]))) }),
      object({ patternProperties: fc.dictionary(some("^a", "^(?!b)"), tie("node")), additionalProperties: closing }),
      object({ definitions: byKey(tie("node")) }),
      fc.tuple(some("anyOf", "oneOf", "allOf"), few(tie("node"))).map(([keyword, nodes]) => ({ [keyword]: nodes })),
      object({ not: tie("node") }),
    );
    return {
      node: few(fc.oneof({ maxDepth: 3, depthIdentifier: "schema" }, leaf, container, container)).map((parts) =>
        Object.assign({}, ...parts),
      ),
    };
  }).node;
}

/** Each subschema with its JSON pointer. This relies on no generated property being named like a keyword. */
function subschemasOf(node: any, pointer: string): [any, string][] {
  if (typeof node !== "object" || node === null) return [];
  const isTable =
    Array.isArray(node) || /\/(properties|patternProperties|dependencies|dependentRequired|definitions)$/.test(pointer);
  const inner = Object.entries(node).flatMap(([name, child]) =>
    subschemasOf(child, `${pointer}/${encodeURIComponent(name)}`),
  );
  return isTable ? inner : [[node, pointer], ...inner];
}

/** Points each `$ref` at a subschema with no `$ref`, or from a parameter to the root, so that validation terminates. */
function withReferences(given: object, picks: number[]) {
  const root = JSON.parse(JSON.stringify(given));
  const subschemas = subschemasOf(root, "#");
  const targets = subschemas.filter(([node]) => !JSON.stringify(node).includes('"$ref"')).map(([, pointer]) => pointer);
  subschemas.forEach(([node, pointer], at) => {
    const choices = [
      ...targets,
      ...(pointer.startsWith("#/properties/") && !pointer.includes("definitions") ? ["#"] : []),
    ];
    if (node.$ref === "?") node.$ref = choices[picks[at % picks.length] % choices.length];
  });
  return JSON.parse(JSON.stringify(root));
}

export function inputSchemas(allowMalformed: boolean) {
  const inDraft = (draft: Draft) => {
    const node = nodeOf(draft, allowMalformed);
    const picks = fc.array(fc.nat(99), { minLength: 5, maxLength: 5 });
    return fc.tuple(byKey(node), fc.oneof(fc.constant({}), node), picks).map(([properties, more, chosen]: any) => ({
      draft,
      schema: withReferences({ ...more, $schema: DRAFTS[draft], type: "object", properties }, chosen),
    }));
  };
  return fc.oneof(...Object.keys(DRAFTS).map((draft) => inDraft(draft as Draft)));
}

const { value } = fc.letrec<any>((tie) => ({
  value: fc.oneof(
    { maxDepth: 2 },
    some<unknown>("a", "A", "a-b", "", 0, 1, 2, 1.5, null),
    fc.array(tie("value"), { maxLength: 3 }),
    byKey(tie("value")),
  ),
}));

export const argumentsOf = byKey(value);
