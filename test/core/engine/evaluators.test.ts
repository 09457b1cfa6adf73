// The contract of an Evaluator. Every implementation passes the same cases.
import { CachedEvaluator } from "../../../src/core/engine/evaluate/cached/cached-evaluator";
import { PlainEvaluator, type Evaluator } from "../../../src/core/engine/evaluate/evaluator";
import { FactStore, initialFactsOf } from "../../../src/core/engine/facts/fact-store";
import { initialClass, OfferedTool, RuleTarget } from "../../../src/core/engine/tools/offered-tool";
import { Partition } from "../../../src/core/engine/tools/partition";
import { mcpTools } from "../../../src/core/engine/tools/source-tool";
import { NO_TOGGLES } from "../../../src/core/policy/toggles";
import { readStep } from "../../../src/core/step/context";
import { loadPolicy } from "../../../src/runtime/planner/load/load";
import { all, deny, denyCall, is, layer, numbered, rule, server } from "../../support/plans";

const FACTS = {
  "attributes.role": { type: "string", default: "engineer" },
  "attributes.allowed": { type: "string[]", default: [] },
  "server.trusted": { type: "boolean", default: false, from: "attributes.trusted.{tool.server}" },
  "tool.risk": { type: "string", from: "attributes.risk.{tool.rawName}" },
  "arguments.amount": { type: "number" },
};
const MCP = { gh: server("get", "erase"), db: server("get", "drop") };

/** Loads the rules, and gives functions that put them to one evaluator, for any number of steps. */
function harness(evaluator: Evaluator, rules: any[]) {
  const policy = loadPolicy(["base", layer(rules, { facts: FACTS })]);
  const loaded = policy.phases.find(({ name }) => name === rules[0].phase)!;
  const phase = { ...loaded, rules: loaded.rules.filter(({ place }) => !place.layer.shipped) };

  const start = (step: object) => {
    const context = readStep({ mcp: MCP, ...step });
    const facts = new FactStore(policy, context, NO_TOGGLES, initialFactsOf(policy));
    facts.readServers();
    const batch: any = { params: {} };
    let index = 0;
    const tools = facts.servers.flatMap((target) => {
      const origins = mcpTools(target.server, context.servers.get(target.server)!, false);
      const shared = initialClass(origins[0], batch);
      return origins.map((origin) =>
        new OfferedTool(origin, batch, shared, target, index++).name(origin.named(target.server, origin.rawName)),
      );
    });
    return { facts, tools };
  };

  return {
    /** For each target that has any: the rules that were evaluated, with ! before a rule that failed. */
    async phase(step: object = {}, prepare = (tools: OfferedTool[]): unknown => tools) {
      const { facts, tools } = start(step);
      prepare(tools);
      const targets = phase.scope === "step" ? [new RuleTarget()] : phase.scope === "server" ? facts.servers : tools;
      const byClass = await evaluator.evaluatePhase(phase, new Partition(targets), facts);
      const firstPositions = [...byClass.keys()].map(({ members }) => members[0].position);
      expect(firstPositions).toEqual(firstPositions.toSorted((a, b) => a - b));
      return Object.fromEntries(
        [...byClass].flatMap(([{ members }, evaluated]) =>
          members.map((target) => [
            target instanceof OfferedTool ? target.origin.key : target.server || "step",
            evaluated.map(({ rule, result }) => (result.holds ? "" : "!") + rule.name).join(" "),
          ]),
        ),
      );
    },
    /** The result of each rule for a call to the first tool. */
    call(args: object, step: object = {}) {
      const { facts, tools } = start(step);
      const target = tools[0].inCall({ caller: "model", data: { arguments: args }, values: new Map() });
      return evaluator.evaluateRules(phase, phase.rules, target, facts);
    },
  };
}

describe.each<[string, () => Evaluator]>([
  ["the plain evaluator", () => new PlainEvaluator()],
  ["the cached evaluator", () => new CachedEvaluator(0)],
])("%s", (_, create) => {
  const under = (...rules: object[]) => harness(create(), rules);

  test("gives each tool the rules that hold for it, by priority, and leaves out the other tools", async () => {
    const { phase } = under(deny("named", is("tool.rawName", "get")), {
      ...deny("of-gh", is("tool.server", "gh")),
      priority: 2,
    });
    expect(await phase()).toEqual({ "db/get": "named", "gh/get": "of-gh named", "gh/erase": "of-gh" });
  });

  test("follows the facts of the step, a server and a tool from one step to the next", async () => {
    const { phase } = under(
      deny("r", is("attributes.role", "support"), is("server.trusted", false), is("tool.rawName", "get", "notEqual")),
    );
    for (let round = 0; round < 2; round++) {
      expect(await phase()).toEqual({});
      expect(await phase({ attributes: { role: "support" } })).toEqual({ "db/drop": "r", "gh/erase": "r" });
      expect(await phase({ attributes: { role: "support", trusted: { db: true } } })).toEqual({ "gh/erase": "r" });
    }
  });

  test("evaluates any and not across facts of the step and of a tool", async () => {
    const { phase } = under(deny("r", { any: [is("attributes.role", "guest"), { not: is("tool.rawName", "get") }] }));
    expect(Object.keys(await phase()).sort()).toEqual(["db/drop", "gh/erase"]);
    expect(Object.keys(await phase({ attributes: { role: "guest" } }))).toHaveLength(4);
  });

  test.each(["in", "glob", "someValue:equal", "someValue:glob"])("looks in a long list with %s", async (operator) => {
    const { phase } = under(deny("r", is("tool.key", { fact: "attributes.allowed" }, operator)));
    const padding = Array.from({ length: 40 }, (_, index) => `other/${index}`);
    for (const key of ["s/t7", "s/t19"])
      expect(await phase({ mcp: { s: numbered(20) }, attributes: { allowed: [...padding, key] } })).toEqual({
        [key]: "r",
      });
  });

  test("evaluates a server phase once for each server", async () => {
    const { phase } = under(rule("r", "servers", is("server.trusted", true), "warn"));
    expect(await phase({ attributes: { trusted: { gh: true } } })).toEqual({ gh: "r" });
  });

  test("lists the rules that fail too, in a step phase", async () => {
    const { phase } = under(
      rule("a", "verdict", is("attributes.role", "guest"), "warn"),
      rule("b", "verdict", all(), "warn"),
    );
    expect(await phase()).toEqual({ step: "!a b" });
  });

  test("skips a refused tool, except in a phase with the scope entry", async () => {
    const denyFirst = ([first]: OfferedTool[]) => first.change({ status: "denied" });
    const keysIn = async (name: string) =>
      Object.keys(await under(rule("r", name, is("tool.rawName", "get"), "warn")).phase({}, denyFirst));
    expect(await keysIn("override")).toEqual(["gh/get"]);
    expect(await keysIn("census")).toEqual(["db/get", "gh/get"]);
  });

  test("fails on a missing fact only if a rule could hold, and fails every time", async () => {
    const { phase } = under(deny("r", is("tool.rawName", "erase"), is("tool.risk", "high")));
    for (let round = 0; round < 2; round++) {
      expect(await phase({ attributes: { risk: { erase: "low" } } })).toEqual({});
      await expect(phase({ attributes: { risk: { get: "low" } } })).rejects.toMatchObject({ code: "invalid_step" });
      expect(await phase({ attributes: { risk: { erase: "high" } } })).toEqual({ "gh/erase": "r" });
    }
  });

  test("makes a rule hold on an unknown argument, whatever was evaluated before", async () => {
    const large = is("arguments.amount", 100, "greaterThan");
    const { call } = under(
      denyCall("large", large),
      denyCall("small", { not: large }),
      denyCall("never", large, is("attributes.role", "guest")),
    );
    const holding = async (amount: unknown) => (await call({ amount })).map(({ holds }) => holds);
    expect(await holding(5)).toEqual([false, true, false]);
    expect(await holding("9999")).toEqual([true, true, false]);
    expect(await holding(500)).toEqual([true, false, false]);
    expect(await holding(undefined)).toEqual([true, true, false]);
  });

  test("names the comparisons that decided", async () => {
    const { call } = under(denyCall("r", is("arguments.amount", 100, "greaterThan"), is("attributes.role", "guest")));
    const deciding = async (amount: number, role: string) =>
      (await call({ amount }, { attributes: { role } }))[0].deciding.map(({ fact }) => fact.name);
    expect(await deciding(5, "guest")).toEqual(["arguments.amount"]);
    expect(await deciding(500, "admin")).toEqual(["attributes.role"]);
    expect(await deciding(500, "guest")).toEqual(["arguments.amount", "attributes.role"]);
  });
});
