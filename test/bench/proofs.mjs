import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { ms, report, saved, sideBySide } from "./measure.mjs";

const inProject = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));
const VERBS = ["delete", "drop", "remove", "purge", "erase", "revoke", "wipe", "close", "merge", "push"];

const globOf = (at) => [`server${at}/*`, `*/${VERBS[at % 10]}_${at}_*`, `team${at}-*/*_${VERBS[at % 10]}*`][at % 3];

function denies(name, count, change = (glob) => glob) {
  const rules = Array.from({ length: count }, (_, at) => ({
    name: `bench/${at}`,
    conditions: {
      all: [
        { fact: "tool.generated", operator: "equal", value: false },
        { fact: "tool.key", operator: "glob", value: change(globOf(at), at) },
      ],
    },
    event: { type: "deny" },
  }));
  return saved(name, { phase: "admission", rules });
}

/** A command as a user runs it, with the exit code that it must have. */
const command =
  (code, ...words) =>
  () => {
    const { status, stdout } = spawnSync(process.execPath, [inProject("dist/cli/main.js"), ...words]);
    if (status !== code) throw new Error(`specplan ${words.join(" ")} exited with ${status}.\n${stdout}`);
  };

async function compare(check, seconds, jobs) {
  const [checking, ...times] = await sideBySide([check, ...Object.values(jobs)], { rounds: 5, warmUp: 0 });
  Object.keys(jobs).forEach((work, at) => {
    report(`${work}, against check`, `${ms(times[at])} / ${ms(checking)}`, times[at] / checking);
    report(`The same, against ${seconds} s`, ms(times[at]), times[at] / (1000 * seconds), { most: 1 });
  });
}

export async function proofs() {
  const recipe = inProject("examples/read-only-by-role");
  await compare(command(0, "check", recipe), 2, {
    "prove, portable and a recipe: four invariants": command(0, "prove", recipe),
  });

  const all = denies("all.json", 230);
  const diff = (code, before, after) =>
    command(code, "diff", "--rules", "portable", "--before", before, "--after", after, "--prove");
  await compare(command(0, "check", "portable", all), 5, {
    "diff of 230 glob rules: one is loosened": diff(
      1,
      all,
      denies("one.json", 230, (glob, at) => (at === 100 ? `${glob}_prod` : glob)),
    ),
    "diff of 230 glob rules: all are new": diff(0, denies("none.json", 0), all),
    "diff of 230 glob rules: all are tightened": diff(
      0,
      denies("each.json", 230, (glob) => `${glob}x*`),
      all,
    ),
  });
}
