import { z } from "zod";
import {
  APIS,
  bind,
  entry,
  keys,
  layer,
  PACKS,
  planWith,
  portable,
  requestText,
  SEARCH,
  server,
  taking,
  tool,
} from "../../support/plans";
import { rejections } from "../../support/provider-rules";

const STRING = { type: "string" };
const withTool = (definition: object, more: object = {}) => ({ mcp: { s: server(definition) }, ...more });

describe("a pattern that the provider rejects", () => {
  const properties = {
    name: { ...STRING, pattern: "^\\p{L}+$" },
    slug: { ...STRING, pattern: "^(?!-)" },
    code: { ...STRING, pattern: "^[A-Z]$" },
  };

  test.each(APIS)("is removed from the request, and authorize still enforces it (%s)", async (api) => {
    const plan = await portable(api, withTool(taking("t", properties)));
    const kept = api === "anthropic" ? properties : { name: STRING, slug: STRING, code: properties.code };
    expect(plan.tools()[0].inputSchema.properties).toEqual(kept);
    expect(plan.warnings).toHaveLength(api === "anthropic" ? 0 : 1);
    const verdicts = [{ name: "é" }, { name: "7" }, { slug: "-a" }].map((given) =>
      plan.authorize({ name: "t", arguments: given }),
    );
    expect((await Promise.all(verdicts)).map(({ decision }) => decision)).toEqual(["allow", "deny", "deny"]);
  });
});

describe.each(["anthropic", "gemini"] as const)("a parameter name that %s rejects", (api) => {
  const properties = { "filter[state]": STRING, $top: { type: "integer" }, _top: STRING, ["x".repeat(70)]: STRING };
  const step = withTool(taking("t", properties, { required: ["filter[state]"], additionalProperties: false }));

  test("is renamed for the model, and restored in the call's arguments", async () => {
    const plan = await portable(api, step);
    const { inputSchema } = plan.tools()[0];
    const [state, top, , long] = Object.keys(inputSchema.properties!);
    expect([state, inputSchema.required, rejections(api, plan.request())]).toEqual(["filter_state", [state], []]);
    expect(
      await plan.authorize({ name: "t", arguments: { [state]: "a", [top]: 1, _top: "b", [long]: "c" } }),
    ).toMatchObject({
      arguments: { "filter[state]": "a", $top: 1, _top: "b", ["x".repeat(70)]: "c" },
    });
    expect(plan.resolve({ name: "t" })).toMatchObject({ code: "needs_authorize" });
  });

  test("has its new name in messages to the model, and cannot be given under both names", async () => {
    const plan = await portable(api, step);
    const messageOn = async (given: object) => (await plan.authorize({ name: "t", arguments: given })).message;
    expect(await messageOn({})).toContain("filter_state is missing");
    expect(await messageOn({ "filter[state]": "a" })).toBeUndefined();
    expect(await messageOn({ "filter[state]": "a", filter_state: "b" })).toContain("one parameter");
  });

  test("is judged by call rules under its original name", async () => {
    const conditions = { fact: "top", operator: "greaterThan", value: 9 };
    const layer = {
      facts: { top: { type: "number", from: "arguments.$top" } },
      rules: [{ name: "few", phase: "call", conditions, event: { type: "deny" } }],
    };
    const plan = await planWith(["portable", layer] as any, withTool(taking("t", { $top: {} }), { provider: { api } }));
    const verdicts = [9, 10].map((_top) => plan.authorize({ name: "t", arguments: { _top } }));
    expect((await Promise.all(verdicts)).map(({ decision }) => decision)).toEqual(["allow", "deny"]);
  });
});

test("a parameter that refers to a bound parameter keeps its schema, and is still validated", async () => {
  const properties = { owner: { ...STRING, maxLength: 3 }, other: { $ref: "#/properties/owner" } };
  const plan = await planWith(["portable", layer([bind("own", "owner", "me")])], withTool(taking("t", properties)));
  expect([plan.warnings, rejections("responses", plan.request())]).toEqual([[], []]);
  expect(requestText(plan)).toContain('"maxLength":3');
  expect(await plan.authorize({ name: "t", arguments: { other: "four" } })).toMatchObject({
    code: "invalid_arguments",
  });
});

describe("descriptions", () => {
  const AZURE = { values: { "chat.maxDescriptionLength": 1024, "responses.maxDescriptionLength": 1024 } };

  test.each(["", "x"])(
    "the length limit applies to every description, and no cut splits a character (%j)",
    async (pad) => {
      const description = pad + "🎉".repeat(900);
      for (const api of ["chat", "responses"] as const) {
        for (const model of [{}, SEARCH, { tool_mode: "code_mode" }, { tool_mode: "code_mode_only" }]) {
          const plan = await portable(
            api,
            { model, mcp: { s: { tools: [tool("t", { description })], instructions: description } } },
            AZURE,
          );
          expect(rejections(api, { model: "azure", ...plan.request() })).toEqual([]);
          expect(plan.warnings).toMatchObject([{ tool: "s/t", message: expect.stringContaining("1024") }]);
          if ("tool_mode" in model) expect(requestText(plan)).toContain("has them whole");
        }
      }
      const plan = await portable("chat", withTool(tool("t", { description }), { model: SEARCH }));
      const { reply } = plan.answerSearch({ id: "1", function: { arguments: '{"query":"t"}' } });
      expect(reply.content).toMatch(/🎉…$/);
    },
  );

  test("a lone surrogate from a server does not make the request invalid", async () => {
    const half = { description: "Cut \ud83c" };
    const mcp = { s: { tools: [{ ...taking("t", { a: half }), ...half }], instructions: half.description } };
    expect(rejections("responses", (await portable("responses", { mcp })).request())).toEqual([]);
  });
});

describe("a validator object", () => {
  const own = (inputSchema: unknown, more: object = {}) => ({
    dynamicTools: [{ name: "t", inputSchema, ...more }, tool("fine")],
  });
  const schema = z.object({ id: z.string().min(2), size: z.number().default(1) });

  test.each(PACKS)("is converted through Standard JSON Schema (%s)", async (pack) => {
    const plan = await planWith(pack, own(schema, { outputSchema: z.object({ at: z.date() }) }));
    expect(plan.definitionOf(entry(plan, "t")).parameters).toMatchObject({
      properties: { id: STRING },
      required: ["id"],
    });
    expect(await plan.authorize({ name: "t", arguments: { id: "a" } })).toMatchObject({ code: "invalid_arguments" });
  });

  test("JSON Schema that zod generated is not mistaken for a validator", async () => {
    const plan = await portable("chat", own(z.toJSONSchema(schema)));
    expect(plan.definitionOf(entry(plan, "t")).parameters).toMatchObject({ required: ["id", "size"] });
  });

  test.each([
    [z.object({ at: z.date() }), /"zod" that JSON Schema cannot express: Date/],
    [{ id: z.string() }, /"zod" inside a schema/],
    [{ "~standard": { version: 1, vendor: "older", validate: () => ({}) } }, /"older" that lacks Standard JSON Schema/],
    [
      new (class Joi {
        validate() {}
      })(),
      /"Joi" that lacks/,
    ],
  ])(
    "that cannot be converted removes its tool, with a warning that names the library (%#)",
    async (inputSchema, cause) => {
      const plan = await portable("chat", own(inputSchema));
      expect(keys(plan.tools().map((each) => each.entry))).toEqual(["functions.fine"]);
      expect(plan.warnings).toMatchObject([{ tool: "functions.t", message: expect.stringMatching(cause) }]);
    },
  );
});
