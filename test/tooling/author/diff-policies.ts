// Small policies for the tests of diff.
import { PolicyStore } from "../../../src/runtime/planner/load/policy-store";
import { diff } from "../../../src/tooling/author/diff/diff";
import { file as written } from "../../support/files";
import { all, deny, is, layer, rule } from "../../support/plans";

export const snapshot = (rules: string[], toggles = {}) => new PolicyStore(rules, [toggles]).snapshot;
export const facts = {
  "attributes.role": { type: "string", default: "", description: "The role." },
  "attributes.level": { type: "number", default: 0, description: "The level." },
};
export const policy = (level: number) => [
  "portable",
  layer(
    [
      deny(
        "acme/juniors",
        is("attributes.role", "ops"),
        is("attributes.level", level, "lessThan"),
        is("tool.key", "db/drop_*", "glob"),
      ),
    ],
    { facts },
  ),
];

export const TEXT = { type: "string" };
export const more = {
  ...facts,
  "attributes.tenant": { ...TEXT, default: "" },
  "arguments.amount": { type: "number" },
  "arguments.path": TEXT,
  allowed: { type: "string[]", default: [], from: "values.allow.{attributes.tenant}" },
};
export const file = (rules: object[], rest: object = {}) => ({ facts: more, rules, ...rest });
export const key = (glob: unknown, operator = "glob") => is("tool.key", glob, operator);
export const OWN = is("tool.generated", false);
export const exception = {
  not: all(is("attributes.role", "ops"), is("attributes.level", 7), is("attributes.tenant", "globex")),
};
export const tenants = (...globs: string[]) =>
  file([deny("d", OWN, key({ fact: "allowed" }, "not:glob"))], {
    values: { "allow.globex": { type: "string[]", default: globs } },
  });
export const over = (limit: number) => is("arguments.amount", limit, "greaterThan");
export const patch = (params: object, when: object = key("a/*")) =>
  file([rule("p", "override", when, "patch", params)]);
export const owner = (schema: object) => patch({ parameters: { owner: { ...TEXT, ...schema } } });
export const roles = (...allowed: string[]) => ({ facts: { "attributes.role": { ...TEXT, enum: allowed } } });
export const resultsOf = async (before: object, after: object) => {
  const [was, now] = [before, after].map((content) => snapshot(["portable", written(content)]));
  const { proofs } = await diff(was, now);
  return [proofs.widened, proofs.narrowed, proofs.any].map((proof: any) => proof.reason ?? proof.result);
};
