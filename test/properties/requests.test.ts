import Ajv07 from "ajv";
import Ajv2019 from "ajv/dist/2019";
import Ajv2020 from "ajv/dist/2020";
import Ajv04 from "ajv-draft-04";
import fc from "fast-check";
import { createPlanner } from "../../src";
import { stored, WIRE } from "../support/apis";
import { APIS, portable, server, tool } from "../support/plans";
import { functionsOf, rejections } from "../support/provider-rules";
import { RUNS } from "./arbitraries";
import { argumentsOf, inputSchemas } from "./schemas";

const some = fc.constantFrom;

describe("a conversation under changing plans", () => {
  const NAMES = ["get", "erase-page", "9.lives", "é", "x".repeat(140)];
  const catalog = fc.uniqueArray(
    fc.tuple(some(...NAMES), inputSchemas(true), some("Short.", "🎉".repeat(700), `x${"🎉".repeat(700)}`)),
    { selector: ([name]) => name, minLength: 1, maxLength: 3 },
  );
  const turn = fc.record({
    isDown: fc.boolean(),
    deny: fc.subarray(["a/*", "get", "erase_page", "tool_search", "exec", "web_search", "*"], { maxLength: 2 }),
    model: fc.record({
      supports_search_tool: fc.boolean(),
      tool_mode: some("direct", "direct", "code_mode", "code_mode_only"),
      use_responses_lite: fc.boolean(),
    }),
    web: some(undefined, "live", "cached", "disabled"),
    isStored: fc.boolean(),
    choice: some("none", "any", "force"),
    calls: fc.array(
      fc.oneof(
        some("tool_search", "tool_search", "mine", "get"),
        fc.nat(9),
        fc.string({ unit: "grapheme", maxLength: 70 }),
      ),
      { minLength: 1, maxLength: 2 },
    ),
  });
  const conversation = fc.record({
    slug: some("gpt-4.1", "gpt-5.4", "gemini-2.5-pro", "gemini-3-pro", "azure-x"),
    catalogs: fc.tuple(catalog, catalog),
    hasOwn: fc.boolean(),
    hasSearch: fc.boolean(),
    turns: fc.array(turn, { minLength: 2, maxLength: 4 }),
  });
  const planner = createPlanner({ rules: "portable", toggles: (step: any) => step.attributes });

  test.each(APIS)("is never rejected on %s, and never defines a denied tool", (api) =>
    fc.assert(
      fc.asyncProperty(conversation, async ({ slug, catalogs, hasOwn, hasSearch, turns }) => {
        const wire = WIRE[api];
        const [a, b] = catalogs.map((tools) =>
          server(...tools.map(([name, { schema }, description]) => tool(name, { inputSchema: schema, description }))),
        );
        const values = slug === "azure-x" ? { [`${api}.maxDescriptionLength`]: 1024 } : {};
        const search: any = hasSearch && !(api === "chat" && slug.startsWith("gpt")) ? wire.search : {};
        const tools = [...wire.own(hasOwn ? ["mine"] : []), ...(search.tools ?? [])];
        let request: any = { model: slug, ...search, tools, [wire.history]: [wire.hello], user: "u" };
        let loadedTools: string[] = [];
        let seen: any[] = [];

        for (const [at, { isDown, deny, model, web, isStored, choice, calls }] of turns.entries()) {
          const plan = await (
            await planner
          ).plan({
            provider: { api },
            model: { ...model, slug },
            config: { web_search: web },
            mcp: { a: isDown ? { status: "failed" } : a, "b.2": b },
            attributes: { deny, values },
            loadedTools,
          });
          seen = [...seen, ...plan.entries.filter(({ source }) => source !== "hosted")];
          const forced = plan.entries.find(({ source }) => source === "mcp")!.wireName;
          const chosen = { none: {}, any: wire.anyTool, force: wire.force(forced) }[choice];
          request = plan.apply({ ...(isStored ? stored(request) : request), ...chosen }).request;
          expect(rejections(api, request)).toEqual([]);
          const defined = functionsOf(api, request).map(({ namespace, name }) => `${namespace ?? "functions"}.${name}`);
          for (const { denied, wireNamespace, wireName } of plan.entries)
            if (denied) expect(defined).not.toContain(`${wireNamespace ?? "functions"}.${wireName}`);

          const response = wire.response(
            calls.map((call) => {
              if (typeof call === "string") return { name: call, args: { query: NAMES.join(" ") } };
              const { wireName: name, wireNamespace } = seen[call % seen.length];
              return { name, namespace: wireNamespace ?? undefined };
            }),
            `t${at}_`,
          );
          const answers = plan.calls(response).map((call) => {
            const gate = plan.resolve(call);
            if (!gate.ok) return { call, error: gate.message };
            if (gate.entry.kind !== "search") return { call, result: "Done." };
            const found = plan.answerSearch(call);
            ({ loadedTools } = found);
            return { call, reply: found.reply };
          });
          request = {
            ...request,
            [wire.history]: [...request[wire.history], ...wire.turn(response), ...plan.replies(answers)],
          };
        }
      }),
      { ...RUNS, numRuns: Math.ceil(RUNS.numRuns / 2) },
    ),
  );
});

test("a repaired schema accepts the same values as its source, or a warning says what was lost", async () => {
  const VALIDATORS = { "04": Ajv04, "07": Ajv07, "2019": Ajv2019, "2020": Ajv2020 };
  const regExp = Object.assign((pattern: string) => new RegExp(pattern, pattern.includes("\\p") ? "u" : ""), {
    code: "",
  });
  const options = { strict: false, validateSchema: false, meta: false, code: { optimize: false } };
  const counts = { rewritten: 0, accepted: 0, refused: 0 };
  await fc.assert(
    fc.asyncProperty(
      inputSchemas(false),
      some(...APIS),
      fc.array(argumentsOf, { minLength: 30, maxLength: 30 }),
      async ({ draft, schema }, api, values) => {
        const plan = await portable(api, { mcp: { s: server(tool("t", { inputSchema: schema })) } });
        const warning = plan.warnings.map(({ message }) => message).join();
        if (plan.tools().length === 0) return expect(warning).toMatch(/Left out.*root/);

        const source = new VALIDATORS[draft]({ ...options, code: { optimize: false, regExp } }).compile(schema);
        const sent = new Ajv2020(options).compile(plan.tools()[0].inputSchema);
        const renames = Object.fromEntries(
          [...warning.matchAll(/renamed the parameter "(.*?)" to "(.*?)"/g)].map(([, own, shown]) => [own, shown]),
        );
        if (/removed|merged|cut short|weakened/.test(warning)) return;
        if (/rewrote|renamed/.test(warning)) counts.rewritten++;
        for (const value of values) {
          const shown = Object.fromEntries(Object.entries(value).map(([key, item]) => [renames[key] ?? key, item]));
          expect([value, sent(shown)]).toEqual([value, source(value)]);
          counts[source(value) ? "accepted" : "refused"]++;
        }
      },
    ),
    { ...RUNS, numRuns: 5 * RUNS.numRuns },
  );
  expect(Math.min(...Object.values(counts))).toBeGreaterThan(RUNS.numRuns / 2);
});
