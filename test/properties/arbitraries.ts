// Random steps, rules and toggles for the property tests.
import fc from "fast-check";
import { EXPOSURES } from "../../src/core/step/types";
import { all, APIS, is, rule } from "../support/plans";

const inSlowTier = expect.getState().testPath!.endsWith(".slow.test.ts");

/**
 * The parameters for fast-check. Each property scales `numRuns` by its settings cost.
 *
 * `x.slow.test.ts` imports `x.test.ts`, so the same properties run briefly in the quick tier and at length in the slow
 * tier. The environment variables SEED and RUNS override the defaults in both.
 */
export const RUNS = {
  seed: Number(process.env.SEED ?? 1),
  numRuns: Number(process.env.RUNS ?? (inSlowTier ? 60 : 12)),
};

export const some = fc.constantFrom;
/** An object with any subset of the given keys. */
export const partly = (model: Record<string, fc.Arbitrary<unknown>>) =>
  fc.record(model, { requiredKeys: [], noNullPrototype: true });

// Names that collide once they are normalised, that the planner reserves, or that break out of generated code.
const NAMES = [
  "get",
  "a-b",
  "a_b",
  "a.b",
  "exec",
  "wait",
  "tool_search",
  "exec_command",
  "web_search",
  "__proto__",
  "constructor",
  "1st",
  "é",
  "x".repeat(140),
  "*/",
  "b__get",
];
const SERVERS = ["a", "a-b", "a_b", "a__b", "codex_apps", "tool_search", "s".repeat(70)];
const FEATURES = [
  "code_mode",
  "code_mode_only",
  "code_mode_only_strict_3p_tools",
  "code_mode_tool_search",
  "non_prefixed_mcp_tool_names",
  "shell_tool",
  "unified_exec",
  "view_image",
  "multi_agent_v2",
  "goals",
  "standalone_web_search",
  "apps",
];
const MODES = ["direct", "code_mode", "code_mode_only"];

/** Short text made of characters that need escaping in generated code. */
export const oddText = fc.string({
  unit: some("a", " ", "*/", "/*", "`", "${", '"', "\\", "\n", "\r", "\u2028", "\u2029", "}", "é"),
  maxLength: 6,
});

const { schema } = fc.letrec<any>((tie) => ({
  schema: fc.oneof(
    { maxDepth: 2 },
    partly({
      type: some("string", "integer", "boolean", ["string", "null"]),
      description: oddText,
      pattern: oddText,
      default: oddText,
    }),
    fc.record({ enum: fc.array(fc.oneof(oddText, fc.integer()), { maxLength: 2 }) }),
    fc.record({ type: some("array"), items: tie("schema") }),
    fc.record({ anyOf: fc.array(tie("schema"), { maxLength: 2 }) }),
    fc.record({ type: some("object"), properties: fc.dictionary(oddText, tie("schema"), { maxKeys: 2 }) }),
    some({ $ref: "#" }, true),
  ),
}));
const objectSchema = fc.record({ type: some("object"), properties: fc.dictionary(oddText, schema, { maxKeys: 3 }) });

const toolOf = (name: fc.Arbitrary<string>, more = {}) =>
  fc.record(
    {
      name,
      description: oddText,
      inputSchema: fc.oneof({ weight: 6, arbitrary: objectSchema }, schema),
      outputSchema: schema,
      annotations: partly({ readOnlyHint: fc.boolean() }),
      ...more,
    },
    { requiredKeys: ["name", "inputSchema"] },
  );
const mcpTools = fc.array(toolOf(fc.oneof(some(...NAMES), oddText)), { maxLength: 5 });
const supplied = (more: object) =>
  fc.array(toolOf(some(...NAMES.slice(0, 11)), { inputSchema: objectSchema, outputSchema: objectSchema, ...more }), {
    maxLength: 2,
  });
const features = fc.dictionary(some(...FEATURES), fc.boolean(), { maxKeys: 4 });

export const stepFor = (pack: string) =>
  fc.record({
    provider: partly({ api: pack === "portable" ? some(...APIS) : some("responses"), namespace_tools: fc.boolean() }),
    model: partly({ supports_search_tool: fc.boolean(), tool_mode: some(...MODES), use_responses_lite: fc.boolean() }),
    config: partly({
      features,
      web_search: some("live", "cached", "disabled"),
      mcp_servers: partly({ a: partly({ omit_tools_from: fc.subarray(["direct", "deferred", "code_mode"]) }) }),
    }),
    session: partly({ source: some("user", "user", "subagent") }),
    environments: some([], [{ id: "local" }], [{ id: "local" }, { id: "far", remote: true }]),
    mcp: fc.dictionary(some(...SERVERS), fc.record({ tools: mcpTools }), { maxKeys: 3 }),
    extensionTools: supplied({ namespace: some("web", "mcp__a", "crm"), exposure: some(...EXPOSURES) }),
    dynamicTools: supplied({ deferLoading: fc.boolean() }),
    loadedTools: fc.subarray(["a/get", "a/a-b", "victim/doomed"]),
  });

const condition = some(
  all(),
  is("tool.source", "mcp"),
  is("tool.readOnly", false),
  is("tool.key", "*b*", "glob"),
  is("tool.name", "tool_search"),
  is("tool.name", "exec"),
);
const event = fc.oneof(
  some(["admission", "deny"], ["override", "pin"], ["override", "patch", { description: "Patched." }]),
  some(...EXPOSURES).map((exposure) => ["override", "setExposure", { exposure }]),
);

/** The rules of an author's layer. Each rule's name ends in its effect, as in `random/0-deny`. */
export const rules = fc
  .array(fc.tuple(condition, event), { maxLength: 3 })
  .map((pairs) =>
    pairs.map(([when, [phase, type, params]]: any, index) =>
      rule(`random/${index}-${params?.exposure ?? type}`, phase, when, type, params),
    ),
  );

const switches = {
  features,
  values: partly({ toolMode: some("auto", ...MODES), webSearch: some("auto", "live", "disabled") }),
  deny: fc.subarray(["a/*", "a_b", "tool_search", "exec", "web*"], { maxLength: 2 }),
};

const scoped = (name: string) =>
  fc
    .tuple(partly(switches), some({}, { where: { "provider.api": ["chat"] } }, { until: "2020-01-01T00:00:00Z" }))
    .map(([settings, scope]) => ({ name, ...scope, ...settings }));

export const toggles = partly({ ...switches, scoped: fc.tuple(scoped("one"), scoped("two")) });
