import fc from "fast-check";
import { mapValues, memoize } from "lodash";
import ts from "typescript";
import { createPlanner, MCP_RESULT_TYPES, prepareCatalog, type Plan } from "../../src";
import { Gate } from "../../src/core/plan/resolve";
import { deny, is, layer, PACKS, tool } from "../support/plans";
import { rejections } from "../support/provider-rules";
import { rules, RUNS, stepFor, toggles } from "./arbitraries";

const CALLERS = ["model", "code", "host"] as const;
const GUARDIAN_TOOLS = ["exec_command", "write_stdin", "view_image", "exec", "wait"].map((name) => `functions.${name}`);
const isReachable = ({ listed, searchable, nestedAs }: Plan["entries"][number]) =>
  listed || searchable || nestedAs !== null;

/** The plan, or the message if a rule failed it on purpose, as for a name collision. Any other error is a bug. */
const planOrMessage = (plan: Promise<Plan>) =>
  plan.catch((error) => {
    if (!["tool_collision", "policy_failure"].includes(error.code)) throw error;
    return error.message as string;
  });

describe.each(PACKS)("%s", (pack) => {
  // Loading a policy is the slow part, so a few random layers serve all the runs. Each step carries its own toggles.
  const LAYERS = fc
    .sample(rules, { ...RUNS, numRuns: Math.ceil(RUNS.numRuns / 10) })
    .map((own) => layer([...own, deny("doom", is("tool.key", "victim/doomed"))]));
  const planners = memoize(
    (path: string, cache: boolean) =>
      createPlanner({ rules: [pack, path], toggles: (step: any) => step.attributes.toggles, cache }),
    (...args) => args.join(),
  );
  const layers = fc.constantFrom(...LAYERS);
  const steps = fc.tuple(stepFor(pack), toggles).map(([step, own]): any => ({ ...step, attributes: { toggles: own } }));

  function property(name: string, vary: (step: any) => object, holds: (plan: Plan) => void) {
    test(name, () =>
      fc.assert(
        fc.asyncProperty(layers, steps, async (path, step) => {
          const plan = await planOrMessage((await planners(path, true)).plan({ ...step, ...vary(step) }));
          fc.pre(typeof plan !== "string");
          holds(plan as Plan);
        }),
        RUNS,
      ),
    );
  }

  const doomed = tool("doomed", { description: "Classified." });
  property(
    "a denied tool is in no request, description, declaration or search result, and never resolves",
    ({ mcp, dynamicTools, attributes }) => ({
      mcp: { ...mcp, victim: { tools: [doomed, tool("spared")] } },
      dynamicTools: [...dynamicTools, doomed],
      attributes: { toggles: { ...attributes.toggles, deny: ["functions.doomed"] } },
    }),
    (plan) => {
      expect(
        JSON.stringify([plan.request(), plan.nested, plan.search("doomed classified spared"), plan.loadedTools]),
      ).not.toMatch(/doomed|Classified/);
      for (const name of ["doomed", "victim/doomed", "mcp__victim.doomed", "mcp__victim__doomed"])
        for (const caller of CALLERS) expect(plan.resolve({ name, caller }).ok).toBe(false);
      expect(plan.entries.filter((entry) => entry.denied && (entry.registered || isReachable(entry)))).toEqual([]);
    },
  );

  property(
    "a guardian session gets nothing outside its allowlist",
    () => ({ session: { source: "guardian" } }),
    (plan) => {
      const given = plan.entries.filter((entry) => entry.registered || isReachable(entry));
      expect(
        given.filter(({ id, source }) => pack === "portable" || source !== "builtin" || !GUARDIAN_TOOLS.includes(id)),
      ).toEqual([]);
    },
  );

  property(
    "wire names are valid and unique, and each resolves to its own tool",
    () => ({}),
    (plan) => {
      const gate = new Gate(plan.result, plan.entries);
      for (const entry of plan.entries.filter(({ registered }) => registered)) {
        const call = { name: entry.wireName, namespace: entry.wireNamespace };
        expect(`${call.namespace ?? ""}${call.name}`).toMatch(/^[\w-]+$/);
        expect((gate.pass({ ...call, caller: entry.listed ? "model" : "host" }) as any).entry).toBe(entry);
        if (entry.nestedAs !== null)
          expect((gate.pass({ name: entry.nestedAs, caller: "code" }) as any).entry).toBe(entry);
      }
      if (pack === "portable") expect(rejections(plan.api, plan.request())).toEqual([]);
    },
  );

  if (pack === "portable")
    property(
      "no tool is unreachable without a reason",
      () => ({}),
      (plan) => {
        // A hosted tool has no exposure, so only its reason shows that a rule hid it.
        const onPurpose = ({ denied, exposure, source, reason }) =>
          denied || exposure === "hidden" || (source === "hosted" && reason.rule.endsWith("-hidden"));
        const warned = plan.warnings.map((warning) => warning.tool);
        const lost = plan.entries.filter(
          (entry) => !isReachable(entry) && !onPurpose(entry) && !warned.includes(entry.key),
        );
        expect(lost.filter(({ source }) => source !== "builtin")).toEqual([]);
        if (plan.entries.some(({ searchable }) => searchable))
          expect(plan.entries.some((entry) => entry.kind === "search" && isReachable(entry))).toBe(true);
      },
    );

  test("cached equals uncached, prepared equals plain, concurrent equals one at a time, and the step is never modified", () =>
    fc.assert(
      fc.asyncProperty(layers, fc.array(steps, { minLength: 2, maxLength: 2 }), async (path, steps) => {
        const [cached, uncached] = [await planners(path, true), await planners(path, false)];
        const before = JSON.stringify(steps);
        const json = async (plan: Promise<Plan>) => JSON.stringify(await planOrMessage(plan));
        const expected: string[] = [];
        for (const step of steps) expected.push(await json(uncached.plan(step)));

        expect(await Promise.all(steps.map((step) => json(cached.plan(step))))).toEqual(expected);
        const mcp = mapValues(steps[0].mcp, (catalog) => prepareCatalog(catalog));
        for (const step of steps.toReversed())
          expect(await json(cached.plan({ ...step, mcp }))).toEqual(
            await json(cached.plan({ ...step, mcp: steps[0].mcp })),
          );
        expect(JSON.stringify(steps)).toBe(before);
      }),
      { ...RUNS, numRuns: Math.ceil(RUNS.numRuns / 10) },
    ));

  test("the declarations of Code Mode compile", async () => {
    const planner = await createPlanner({ rules: pack, toggles: { values: { toolMode: "code_mode" } } });
    const plans = await Promise.all(
      fc.sample(stepFor(pack), RUNS).map((step: any) => planOrMessage(planner.plan(step))),
    );
    const declarations = new Set(
      plans.flatMap((plan) => (typeof plan === "string" ? [] : plan.nested.map(({ declaration }) => declaration))),
    );
    expect(declarations.size).toBeGreaterThan(20);

    const source = [
      MCP_RESULT_TYPES,
      ...[...declarations].map((text, index) => `namespace N${index} {\n${text}\n}`),
    ].join("\n");
    const options = { strict: true, types: [], lib: ["lib.es5.d.ts"], skipLibCheck: true };
    const host = ts.createCompilerHost(options);
    const program = ts.createProgram(["tools.ts"], options, {
      ...host,
      getSourceFile: (name, version) =>
        name === "tools.ts" ? ts.createSourceFile(name, source, version) : host.getSourceFile(name, version),
    });
    const errors = ts
      .getPreEmitDiagnostics(program)
      .map(({ start = 0, messageText }) => [messageText, source.slice(Math.max(0, start - 80), start + 80)]);
    expect(errors.slice(0, 3)).toEqual([]);
  });
});
