import fc from "fast-check";
import { surfacesOf } from "../../src/core/plan/entries";
import { diff } from "../../src/tooling/author/diff/diff";
import { CALLS, policies, STEPS } from "./proof-policies";
import { count, FEW, plannerOf, planOrNot } from "./proof-runs";

/** What the model and the host can do with each tool, as sets in which more is wider. */
async function powersIn(plan: any) {
  if (!plan) return undefined;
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

/** The key of a tool that has more powers in `is` than in `was`. Either is undefined if its plan failed. */
function widens(was?: Map<string, any>, is?: Map<string, any>) {
  if (!was || !is) return is && "the plan";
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
  "where a diff proves that nothing widens or narrows, nothing does in the sample steps (approximated rules: %s)",
  (isApproximated) => {
    const { anyRule, withClaims } = policies(isApproximated);
    return fc.assert(
      fc.asyncProperty(withClaims, fc.option(anyRule), async ({ rules }, other) => {
        const changed = [...rules.slice(1), ...(other ? [{ ...other, name: "r0" }] : [])];
        const [before, after] = [await plannerOf({ rules }), await plannerOf({ rules: changed })];
        const { proofs } = await diff(before.snapshot, after.snapshot);
        const kinds = ["widened", "narrowed"] as const;
        for (const kind of kinds) {
          count(`${isApproximated ? "approximated" : "exact"} diff ${proofs[kind].result}`);
          if (!isApproximated) expect(proofs[kind]).toEqual({ result: expect.stringMatching(/proved|refuted/) });
        }
        const proved = kinds.filter((kind) => proofs[kind].result === "proved");
        for (const step of proved.length > 0 ? STEPS.filter((_, at) => at % 3 === 0) : []) {
          const was = await powersIn(await planOrNot(before, step));
          const is = await powersIn(await planOrNot(after, step));
          for (const kind of proved) {
            const tool = kind === "widened" ? widens(was, is) : widens(is, was);
            if (tool) throw new Error(`Nothing was ${kind}, but ${tool} is in ${JSON.stringify(step)}`);
          }
        }
      }),
      { ...FEW, numRuns: Math.ceil(FEW.numRuns / 2) },
    );
  },
);
