// Takes one of the prover's models away, which is how a newly added reading, operator or core fact looks to the prover.
import { prove } from "../../../src";
import { PolicyStore } from "../../../src/runtime/planner/load/policy-store";
import { diff } from "../../../src/tooling/author/diff/diff";
import { OPERATOR_MODELS, PREFIX_MODELS } from "../../../src/tooling/prove/model/operators";
import { READING_MODELS } from "../../../src/tooling/prove/model/read-path";
import { TOOL_FACT_MODELS } from "../../../src/tooling/prove/model/tool-facts";
import { file } from "../../support/files";
import { deny, denyCall, is } from "../../support/plans";
import { never } from "../../support/proofs";

const restorers: (() => unknown)[] = [];
afterEach(() => restorers.splice(0).forEach((restore) => restore()));

function removeModel(table: Record<string, unknown>, name: string) {
  const model = table[name];
  expect(model).toBeDefined();
  delete table[name];
  restorers.push(() => (table[name] = model));
}

const MCP = is("tool.source", "mcp");
const CRM = is("tool.server", "crm");
const SITE = { type: "string", from: "attributes.url", read: "host", default: "none" };
const FACTS = {
  site: SITE,
  url: { type: "string", from: "attributes.url", default: "" },
  level: { type: "number", from: "attributes.level", default: 0 },
  groups: { type: "string[]", from: "attributes.groups", default: [] },
};

/** The result of each claim, by name. */
async function resultsOf(rules: object[], claims: Record<string, object>, facts: object = FACTS) {
  const invariants = Object.entries(claims).map(([name, claim]) => ({ ...claim, name }));
  const proofs = await prove({ rules: ["portable", { facts, rules, invariants }] });
  return Object.fromEntries(proofs.invariants.map((each: any) => [each.name, each.reason ?? each.result]));
}

async function diffOf(before: object, after: object) {
  const [was, now] = [before, after].map((layer) => new PolicyStore(["portable", file(layer)], []).snapshot);
  return (await diff(was, now)).proofs.any.result;
}

const NOT_PROVED = expect.not.stringMatching(/^proved$/);

describe("a reading with no model", () => {
  const onSite = is("site", "a.example");

  test("may give any value, and claims that do not depend on its meaning are still proved", async () => {
    removeModel(READING_MODELS, "host");
    const results = await resultsOf([deny("site", MCP, onSite), deny("crm", CRM)], {
      unrelated: never("reachable", CRM),
      sameComparison: never("reachable", MCP, onSite),
      falseAndReplays: never("reachable", MCP, is("site", "none")),
      falseOnlyByItsMeaning: never("reachable", is("url", "https://b.example/"), is("site", "b.example")),
      trueOnlyByItsMeaning: never("listed", MCP, is("url", "https://a.example/")),
    });
    expect(results).toMatchObject({
      unrelated: "proved",
      sameComparison: "proved",
      falseAndReplays: "refuted",
      falseOnlyByItsMeaning: "refuted",
      trueOnlyByItsMeaning: expect.stringContaining("did not replay"),
    });
  });

  test("may count a path as not set, or reject what stands there", async () => {
    removeModel(READING_MODELS, "flag");
    removeModel(READING_MODELS, "host");
    const facts = {
      beta: { type: "boolean", from: "attributes.beta", read: "flag", default: false },
      hasBeta: { type: "boolean", from: "attributes.beta", read: "present" },
      withFallback: { type: "boolean", from: ["attributes.beta", "attributes.fallback"], read: "flag" },
      "arguments.url": { type: "string" },
      host: { type: "string", from: "arguments.url", read: "host" },
    };
    const claims = {
      // With `beta: {}` and `fallback: true`, the first path is present and yet counts as not set.
      notSet: never("listed", MCP, is("hasBeta", true), is("beta", false), is("withFallback", true)),
      // A text that is no URL makes `host` unknown, and an unknown fact meets both comparisons.
      rejected: never("allowed", MCP, is("caller", "host"), is("arguments.url", "x"), is("host", "a"), is("host", "b")),
    };
    const results = await resultsOf([], claims, facts);
    expect(results).toMatchObject({ notSet: NOT_PROVED, rejected: NOT_PROVED });
  });

  test("is equal on both sides of a diff only for the same input and options", async () => {
    removeModel(READING_MODELS, "count");
    const counting = (more: object) => ({
      facts: { size: { type: "number", from: "attributes.items", read: "count", ...more } },
      rules: [deny("d", MCP, is("size", 1, "greaterThan"))],
    });
    expect(await diffOf(counting({}), counting({ description: "New words." }))).toBe("proved");
    expect(await diffOf(counting({}), counting({ where: { open: true } }))).not.toBe("proved");
    expect(await diffOf(counting({}), counting({ from: "attributes.others" }))).not.toBe("proved");
  });
});

describe("an operator with no model", () => {
  const atMost = (limit: number) => is("level", limit, "lessThanInclusive");

  test("may hold or not, and is named where a result is unknown", async () => {
    removeModel(OPERATOR_MODELS, "lessThanInclusive");
    const results = await resultsOf([deny("low", MCP, { not: atMost(3) }), deny("crm", CRM)], {
      unrelated: never("reachable", CRM),
      sameComparison: never("reachable", MCP, { not: atMost(3) }),
      falseAndReplays: never("reachable", MCP, is("level", 2)),
      trueOnlyByItsMeaning: never("listed", MCP, is("level", 4)),
    });
    expect(results).toMatchObject({
      unrelated: "proved",
      sameComparison: "proved",
      falseAndReplays: "refuted",
      trueOnlyByItsMeaning: expect.stringContaining('no model for the operator "lessThanInclusive"'),
    });
  });

  test("may be unknown in a call, where it meets a comparison and its opposite", async () => {
    for (const name of Object.keys(OPERATOR_MODELS).filter((each) => each.startsWith("under")))
      removeModel(OPERATOR_MODELS, name);
    const inside = is("arguments.path", "/srv", "under");
    const claim = never("allowed", is("arguments.path", "relative"), inside, { not: inside });
    const results = await resultsOf([denyCall("crm", CRM)], { claim }, { "arguments.path": { type: "string" } });
    expect(results.claim).toBe("refuted");
  });

  test("includes one whose prefix has no model", async () => {
    removeModel(PREFIX_MODELS, "everyValue");
    const hasBoth = is("groups", ["a", "b"], "everyValue:contains");
    const results = await resultsOf([deny("d", MCP, hasBoth)], {
      sameComparison: never("reachable", MCP, hasBoth),
      falseAndReplays: never("reachable", MCP, is("groups", "a", "contains")),
    });
    expect(results).toMatchObject({ sameComparison: "proved", falseAndReplays: "refuted" });
  });

  test("is equal on both sides of a diff only for the same operands", async () => {
    removeModel(OPERATOR_MODELS, "lessThanInclusive");
    const limited = (name: string, limit: number) => ({ facts: FACTS, rules: [deny(name, MCP, atMost(limit))] });
    expect(await diffOf(limited("a", 3), limited("b", 3))).toBe("proved");
    expect(await diffOf(limited("a", 3), limited("a", 4))).not.toBe("proved");
  });
});

describe("a core fact with no model", () => {
  test("may have any value, and is named where a result is unknown", async () => {
    removeModel(TOOL_FACT_MODELS, "tool.destructive");
    const isDestructive = is("tool.destructive", true);
    const results = await resultsOf([deny("crm", CRM)], {
      unrelated: never("reachable", CRM),
      falseAndReplays: never("reachable", MCP, isDestructive),
      trueOnlyByItsMeaning: never("listed", MCP, isDestructive, is("tool.readOnly", true)),
    });
    expect(results).toMatchObject({
      unrelated: "proved",
      falseAndReplays: "refuted",
      trueOnlyByItsMeaning: expect.stringContaining('no model for the fact "tool.destructive"'),
    });
  });

  test("is never taken to be equal on both sides of a diff, since it may depend on the policy", async () => {
    removeModel(TOOL_FACT_MODELS, "tool.destructive");
    const rules = [deny("d", MCP, is("tool.destructive", true))];
    const trusting = { rules, values: { readOnlyTools: ["crm/*"] } };
    expect(await diffOf({ rules }, trusting)).not.toBe("proved");
  });
});
