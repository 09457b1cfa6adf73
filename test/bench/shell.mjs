// The operators that read shell scripts, on ordinary and hostile scripts.
import assert from "node:assert/strict";
import { parse } from "unbash";
import { runs } from "../../dist/core/shell/compare.js";
import { BATCH, each, ms, report, sideBySide } from "./measure.mjs";

const PATTERNS = ["git push --force", "git push -f", "git reset --hard", "rm -r", "npm publish"];

const ORDINARY = [
  "git status --short",
  "cd app && npm ci && npm test 2>&1 | tail -20",
  `find src -name '*.ts' -exec grep -l "TODO" {} + | xargs wc -l`,
  `git add -A && git commit -m "$(cat <<'END'\nFix the export\nEND\n)"`,
];

const HOSTILE = [
  "a;",
  "a|",
  "$(a)",
  "`a`",
  "$(",
  "$(')'",
  "$(([,$[[",
  '""',
  "${a:-",
  "{a,",
  "[",
  "\\",
  "<<a ",
  "-r ",
  "$a ",
  "env ",
];

export async function shell() {
  // Each script is new, because the last script that was read is kept.
  let count = 0;
  const isNew = (script) => `${script} # ${count++}`;
  const batch = (job) => () => {
    for (let at = 0; at < BATCH; at++) job(ORDINARY[at % ORDINARY.length]);
  };
  const compare = (script) => assert.equal(runs(script, PATTERNS).outcome, false);
  const ordinary = await sideBySide([
    batch((script) => compare(isNew(script))),
    batch((script) => parse(isNew(script))),
  ]);
  report("`runs` on an ordinary script, against the parser's first pass", each(ordinary), ordinary[0] / ordinary[1]);

  const tenRules = (vary) =>
    batch((script) => Array.from({ length: 10 }).fill(isNew(script)).map(vary).forEach(compare));
  const kept = await sideBySide([tenRules(isNew), tenRules((script) => script)]);
  report("Ten comparisons that each read a script, against reading it once", each(kept), kept[0] / kept[1]);

  const file = `cat > a.sh <<'END'\n${'for f in $(ls); do rm -r "$f"; done\n'.repeat(7_000)}END\n`;
  const large = await sideBySide([() => compare(isNew(file)), () => parse(isNew(file))], { rounds: 9, warmUp: 3 });
  report(
    "`runs` on a here-document of 250 KB, against the parser's first pass",
    large.map(ms).join(" / "),
    large[0] / large[1],
  );

  let worst = { ratio: 0 };
  for (const unit of HOSTILE) {
    const jobs = [40_000, 10_000].map(
      (length) => () => runs(isNew(`rm ${unit.repeat(length / unit.length)}`), PATTERNS),
    );
    const times = await sideBySide(jobs, { rounds: 7, warmUp: 2 });
    if (times[0] / times[1] > worst.ratio) worst = { ratio: times[0] / times[1], times, unit };
  }
  const work = `\`runs\` on a hostile script of 40 KB, against 10 KB: the worst of ${HOSTILE.length} kinds, ${JSON.stringify(worst.unit).replace("|", "\\|")}`;
  report(work, worst.times.map(ms).join(" / "), worst.ratio, { most: 8 });
}
