import { readScript } from "../../../src/core/shell/read-script";
import type { Scope } from "../../../src/core/shell/script";

const wordsOf = (script: string) => readScript(script).commands.at(-1)!.words.slice(1);
const kindsOf = (scope: Scope | undefined): string[] => (scope?.parent ? [...kindsOf(scope.parent), scope.kind] : []);

test("a word has its text, its glob, or its parts", () => {
  expect(wordsOf(String.raw`ls a\ "b" '*'{c,d}* ~/e "$F"/g $H`)).toMatchObject([
    { text: "a b", glob: undefined, splits: false },
    { text: "*c*", glob: "\\*c*" },
    { text: "*d*", glob: "\\*d*" },
    { text: undefined, parts: [{ kind: "tilde", user: "" }, { text: "/e" }] },
    { splits: false, parts: [{ kind: "variable", name: "F" }, { text: "/g" }] },
    { splits: true },
  ]);
});

test("each command has the scope that a cd would last for", () => {
  const { commands } = readScript("a && b; (c); d | e; while f; do eval g; done; h() { i $(j); }; env -C /k l");
  expect(commands.map(({ program, scope }) => [program, ...kindsOf(scope)].join(" "))).toEqual([
    ...["a", "b branch", "c process", "d process", "e process", "f loop", "eval loop", "g loop"],
    ...["j deferred process", "i deferred", "env", "l process"],
  ]);
  expect(commands.at(-1)!.scope.directory!.text).toBe("/k");
});

test("an added word names its wrapper, and the wrapper's input", () => {
  const [find, xargs, rm] = readScript("find . | xargs rm").commands;
  expect(rm!.words[1]!.parts).toEqual([{ kind: "added", by: xargs }]);
  expect([rm!.wrapper, xargs!.pipedFrom]).toEqual([xargs, find]);
});

test("a file name that find fills into a script is an added word there", () => {
  const { steps } = readScript(`find . -exec sh -c 'A={}; wc "{}.a" > {}' ';'`);
  const added = { kind: "added", by: { program: "find" } };
  expect(steps.slice(2)).toMatchObject([
    { values: [{ parts: [added] }] },
    { target: { parts: [added] } },
    { words: [{ text: "wc" }, { parts: [added, { text: ".a" }] }] },
  ]);
});

test("assignments and redirections are steps", () => {
  const { steps } = readScript("A=1; for B in c d; do E=2 cat <<-END; done > f 2>&1\n\tg \\$h\n\tEND");
  expect(steps).toMatchObject([
    { name: "A", values: [{ text: "1" }], isTemporary: false },
    { mode: "write", target: { text: "f" } },
    { name: "B", values: [{ text: "c" }, { text: "d" }] },
    { name: "E", isTemporary: true },
    { mode: "text", target: { text: "g $h\n" } },
    { program: "cat" },
  ]);
});
