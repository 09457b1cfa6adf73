// What the prover assumes about scripts and actions must hold for the real operators and the real action.
import { actionOf, isFixed } from "../../src/core/actions/action";
import { ACTION_KEYS, PARAMETER_ROLES } from "../../src/core/actions/types";
import { comparator } from "../../src/core/policy/operators";
import { RUNS, RUNS_ONLY } from "../../src/tooling/prove/strings/scripts";
import { PATTERNS, SCRIPTS, STEP } from "./action-policies";

const patterns = [...PATTERNS, "/usr/bin/git push", "git -C app", "git push --", "rm -rf", "sudo", "sh", "X=1"];
const lists = [[], ...patterns.flatMap((a, at) => patterns.slice(at).map((b) => [a, b]))];
const scripts = [
  ...SCRIPTS,
  ...patterns,
  ...PATTERNS.flatMap((each) => [`sudo ${each}`, `sh -c '${each}'`, `${each} $x`]),
];

test("each implication between two comparisons of a script is true", () => {
  const comparisons = [
    ...Object.values(RUNS).flatMap((relation) => patterns.map((right) => ({ relation, right }))),
    ...Object.values(RUNS_ONLY).flatMap((relation) => lists.map((list) => ({ relation, right: JSON.stringify(list) }))),
  ].map((each) => ({ ...each, outcomes: scripts.map((script) => each.relation.holds(script, each.right)) }));
  const claims = comparisons.flatMap((a) =>
    comparisons.flatMap((b) => {
      const implied = a.relation.implies!(a.right, b.relation, b.right);
      const broken = scripts.filter((_, at) => implied !== undefined && a.outcomes[at] && b.outcomes[at] !== implied);
      return implied === undefined ? [] : { claim: [a.relation.name, a.right, b.relation.name, b.right], broken };
    }),
  );
  expect(claims.length).toBeGreaterThan(comparisons.length);
  expect(claims.filter(({ broken }) => broken.length > 0)).toEqual([]);
});

test("a script runs a list of patterns if it runs one of them, and visiblyRuns is the certain part of runs", () => {
  const relations = {
    "runs, else true": RUNS.possibly,
    "runs, else false": RUNS.certainly,
    visiblyRuns: RUNS.certainly,
  };
  for (const [operator, { holds }] of Object.entries(relations)) {
    const differs = (script: string, list: string[]) =>
      comparator(operator).evaluate(script, list) !== list.some((pattern) => holds(script, pattern));
    expect(scripts.filter((script) => lists.some((list) => differs(script, list)))).toEqual([]);
  }
});

test.each(PARAMETER_ROLES)("a key of the action that is taken to be fixed does not depend on %s", (role) => {
  const patch = "*** Begin Patch\n*** Delete File: a\n*** End Patch";
  const values = [7, ["/a", 7], {}, "https://a.example/x", "file:///etc/a", "rm -r /a > b", "$x", "\0", "~", patch];
  const definition = { kind: "write", [role]: "given" } as const;
  for (const key of ACTION_KEYS.filter((each) => isFixed(each, definition))) {
    const fixed = actionOf(definition, {}, {}, undefined)[key];
    for (const given of values)
      for (const workspace of [{}, STEP.workspace])
        expect([key, given, actionOf(definition, { given }, workspace, undefined)[key]]).toEqual([key, given, fixed]);
  }
});
