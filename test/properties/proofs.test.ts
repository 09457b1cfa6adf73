import fc from "fast-check";
import { createPlanner, prove } from "../../src";
import { violates } from "../../src/tooling/prove/replay";
import { Solver } from "../../src/tooling/prove/solver";
import { diff } from "../../src/tooling/author/diff/diff";
import { surfacesOf } from "../../src/core/plan/entries";
import { admits, runOf } from "../support/formulas";
import { RUNS } from "./arbitraries";
import { CALLS, policies, stackOf, STEPS } from "./proof-policies";

/** Each run takes the solver and hundreds of plans. */
const FEW = { ...RUNS, numRuns: Math.ceil(RUNS.numRuns / 6), endOnFailure: true };
const counts: Record<string, number> = {};
const count = (what: string) => (counts[what] = (counts[what] ?? 0) + 1);
afterAll(() => process.env.RUNS && console.info(counts));

const plannerOf = (content: object, toggles?: object) => createPlanner({ rules: stackOf(content), toggles });
const planOrNot = (planner: any, step: object) =>
  planner.plan(step).catch((error: any) => expect(error.code).toMatch(/policy_failure|invalid_step/));

async function isBroken(invariant: any, plan: any, calls: any[], key?: string) {
  for (const [index, entry] of plan.entries.entries()) {
    if (key !== undefined && key !== entry.key) continue;
    const named = calls.map((call) =>
      call?.name ? call : { name: entry.wireName, namespace: entry.wireNamespace, ...call },
    );
    for (const call of invariant.never === "allowed" ? named : [undefined])
      if (await violates(invariant, plan, index, call)) return entry.key;
  }
}

test("the formula admits what the planner makes of a step and a tool", () =>
  fc.assert(
    fc.asyncProperty(
      policies(true).withClaims,
      fc.array(fc.constantFrom(...STEPS), { minLength: 3, maxLength: 3 }),
      async ({ rules }, steps) => {
        const planner = await createPlanner({ rules: stackOf({ rules }), toggles: { deny: ["b/dr*"] }, cache: false });
        await Solver.use(60_000, async (solver) => {
          const run = runOf(planner.release);
          for (const step of steps) {
            const plan = await planOrNot(planner, step);
            for (const [index, { key }] of plan?.entries.entries() ?? []) {
              expect([key, await admits(solver, run, plan, index)]).toEqual([key, true]);
              count("outcomes admitted");
            }
          }
        });
      },
    ),
    FEW,
  ));

test.each([false, true])("a proof survives a small world, and a refutation replays (open rules: %s)", (isOpen) =>
  fc.assert(
    fc.asyncProperty(policies(isOpen).withClaims, async (content) => {
      const { invariants } = await prove({ rules: stackOf(content) });
      // A plan that is kept shows the facts that its rules read, so a rule reads those of each claim.
      const readers = content.invariants.map(({ name, conditions }) => ({
        name,
        conditions,
        phase: "call",
        enabled: false,
        event: { type: "ask" },
      }));
      const planner = await plannerOf({ ...content, rules: [...content.rules, ...readers] });
      for (const invariant of planner.release.policy.invariants.filter(({ name }) => name.startsWith("claim"))) {
        const found: any = invariants.find(({ name }) => name === invariant.name);
        count(`${isOpen ? "open" : "ordinary"} ${found.result}`);
        if (found.result === "refuted") {
          const { step, tool, call } = JSON.parse(JSON.stringify(found.example));
          expect(await isBroken(invariant, await planner.plan(step), [call], tool)).toBe(tool);
          continue;
        }
        if (!isOpen) expect(found).toMatchObject({ result: "proved" });
        for (const step of found.result === "proved" ? STEPS : []) {
          const plan = await planOrNot(planner, step);
          const broken = plan && (await isBroken(invariant, plan, CALLS));
          if (broken)
            throw new Error(`${invariant.name} was proved, and ${broken} breaks it in ${JSON.stringify(step)}`);
        }
      }
    }),
    FEW,
  ),
);

/** What the model and the host can do with each tool, as sets in which more is wider. */
async function powersIn(plan: any) {
  const tools = plan.entries.filter(({ kind }: any) => kind !== "search");
  return Promise.all(
    tools.map(async (entry: any) => {
      const calls = CALLS.map((call) => ({
        name: entry.wireName,
        namespace: entry.wireNamespace,
        asLoaded: true,
        ...call,
      }));
      const verdicts = await Promise.all(calls.map((call) => plan.authorize(call)));
      return [
        entry.key,
        {
          surfaces: surfacesOf(entry),
          ranks: verdicts.map(({ decision }) => ["deny", "ask", "allow"].indexOf(decision)),
        },
      ];
    }),
  ).then((pairs) => new Map<string, any>(pairs as any));
}

async function widens(before: any, after: any) {
  if (!before || !after) return after && "the plan";
  const [was, is] = [await powersIn(before), await powersIn(after)];
  return [...is].find(([key, { surfaces, ranks }]) => {
    const old = was.get(key) ?? { surfaces: [], ranks: ranks.map(() => 0) };
    const keepsAll = old.surfaces.every((surface: string) => surfaces.includes(surface));
    return (
      keepsAll &&
      (surfaces.length > old.surfaces.length || ranks.some((rank: number, at: number) => rank > old.ranks[at]))
    );
  })?.[0];
}

test.each([false, true])(
  "where a diff proves that nothing widens or narrows, nothing in a small world does (open rules: %s)",
  (isOpen) => {
    const { anyRule, withClaims } = policies(isOpen);
    return fc.assert(
      fc.asyncProperty(withClaims, fc.option(anyRule), async ({ rules }, other) => {
        const changed = [...rules.slice(1), ...(other ? [{ ...other, name: "r0" }] : [])];
        const [before, after] = [await plannerOf({ rules }), await plannerOf({ rules: changed })];
        const { proofs } = await diff(before.release, after.release);
        for (const [kind, from, to] of [
          ["widened", before, after],
          ["narrowed", after, before],
        ] as const) {
          count(`${isOpen ? "open" : "ordinary"} diff ${proofs[kind].result}`);
          if (!isOpen) expect(proofs[kind]).toEqual({ result: expect.stringMatching(/proved|refuted/) });
          for (const step of proofs[kind].result === "proved" ? STEPS.filter((_, at) => at % 3 === 0) : []) {
            const tool = await widens(await planOrNot(from, step), await planOrNot(to, step));
            if (tool) throw new Error(`Nothing was ${kind}, but ${tool} is in ${JSON.stringify(step)}`);
          }
        }
      }),
      { ...FEW, numRuns: Math.ceil(FEW.numRuns / 2) },
    );
  },
);
