// Compares the reading of random scripts with what bash does. The scripts run only `probe`, which prints its arguments.
import { spawnSync } from "node:child_process";
import { chmodSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { runs, runsOnly } from "../../src/core/shell/compare";
import { readScript } from "../../src/core/shell/read-script";
import { folder } from "../support/files";
import { RUNS, some } from "./arbitraries";

// macOS has bash 3, which lacks some of the syntax.
const hasBash = spawnSync("bash", ["-c", "((BASH_VERSINFO >= 5))"]).status === 0;
const withBash = hasBash ? test : test.skip;

const cwd = folder({ "bin/probe": `#!/bin/sh\nfor word; do printf '<%s>' "$word"; done >&3; echo >&3\n` });
chmodSync(join(cwd, "bin/probe"), 0o755);

/** One line for each time that `probe` ran. */
function probed(script: string): string[] {
  const env = { PATH: `${join(cwd, "bin")}:${process.env.PATH}` };
  const { output } = spawnSync("bash", ["-c", script], { cwd, env, stdio: ["ignore", "ignore", "ignore", "pipe"] });
  return String(output[3]).split("\n").slice(0, -1);
}

const quoted = (text: string) => `'${text.replaceAll("'", `'\\''`)}'`;

const PIECES = ["a", "1", "03", "-", "{", "{", "}", "}", ",", ",", "..", "{a,b}", "{1..3}", "{c..a}", "{}", "=", "/"];
const QUOTED_PIECES = ["''", '""', "'{'", '","', "\\}", "\\,", "\\ ", "\\\\", "$'\\x41'", '"\\a\\$"', "\\\n"];

withBash("a word that is read as text has the text that bash gives it", () => {
  const word = fc.array(some(...PIECES, ...QUOTED_PIECES), { minLength: 1, maxLength: 8 }).map((all) => all.join(""));
  fc.assert(
    fc.property(fc.array(word, { minLength: 10, maxLength: 10 }), (words) => {
      const read = words.flatMap((each) => {
        const script = `probe ${each} end`;
        const texts = readScript(script)
          .commands[0]!.words.slice(1)
          .map(({ text }) => text);
        return texts.includes(undefined) ? [] : { script, output: `<${texts.join("><")}>` };
      });
      expect(read.length).toBeGreaterThan(5);
      expect(read.map(({ output }) => output)).toEqual(probed(read.map(({ script }) => script).join("\n")));
    }),
    { ...RUNS, numRuns: RUNS.numRuns * 2 },
  );
});

const COMMANDS = ["probe go -f", "pr\\obe {go,-f}", "probe -vf go", "F=-f; probe go $F", "P=probe; $P go -f"];

/** Each of these runs the script that it is given. */
const CONTEXTS: ((script: string, depth: number) => string)[] = [
  (script) => `( ${script}\n)`,
  (script) => `true && { ${script}\n} | cat`,
  (script) => `echo "$( ${script}\n)"`,
  (script) => `echo \`${script.replace(/[\\`$]/g, "\\$&")}\``,
  (script) => `cat <( ${script}\n)`,
  (script) => `echo "\${UNSET:-$( ${script}\n)}"`,
  (script) => `echo \${PATH#$( ${script}\n)}`,
  (script) => `echo $(( 1 + 0$( { ${script}\n} >&2) ))`,
  (script) => `[[ a =~ $( ${script}\n) ]]`,
  (script) => `case a in $( ${script}\n)) ;; esac`,
  (script) => `list[0$( { ${script}\n} >&2)]=1`,
  (script) => `echo {a,$( ${script}\n)}`,
  (script, depth) => `f${depth}() { ${script}\n}; f${depth}`,
  (script, depth) => `cat <<END${depth}\n$( ${script}\n)\nEND${depth}`,
  (script, depth) => `bash <<'END${depth}'\n${script}\nEND${depth}`,
  (script) => `eval ${quoted(script)}`,
  (script) => `(trap ${quoted(script)} EXIT)`,
  (script) => `bash -o pipefail -c "${script.replace(/[\\`$"]/g, "\\$&")}"`,
  (script) => `env -u A B=1 nice -n1 bash -c ${quoted(script)}`,
  (script) => `echo a | xargs -n1 bash -c ${quoted(script)}`,
  (script) => `find . -maxdepth 0 -exec bash -c ${quoted(script)} ';'`,
  (script) => `echo ${quoted(script)} | command bash`,
  (script) => `source <(echo ${quoted(script)})`,
  (script) => `(( ${quoted(`a[$( ${script}\n)]`)} ))`,
  (script) => `echo $(( ${quoted(`$( ${script}\n)`)} ))`,
  (script) => `echo \${list[${quoted(`$( ${script}\n)`)}]}`,
  (script) => `let ${quoted(`a[$( ${script}\n)]`)}`,
  (script) => `declare -a ${quoted(`a=($( ${script}\n))`)}`,
];

withBash("no command that bash runs is missed", () => {
  let ran = 0;
  const others = "true cat echo bash eval trap env nice xargs find command source let declare".split(" ");
  fc.assert(
    fc.property(some(...COMMANDS), fc.array(some(...CONTEXTS), { minLength: 1, maxLength: 3 }), (command, contexts) => {
      const script = contexts.reduce((inner, context, depth) => context(inner, depth), command);
      if (probed(script).length === 0) return;
      ran++;
      expect([script, runs(script, "probe go -f").outcome]).not.toEqual([script, false]);
      expect([script, runsOnly(script, others).outcome]).not.toEqual([script, true]);
    }),
    { ...RUNS, numRuns: RUNS.numRuns * 5 },
  );
  expect(ran).toBeGreaterThan(RUNS.numRuns * 3);
});
