import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { ROOT } from "../support/files";
import { blocksOf, PAGES, readPage } from "../support/manual";
import { run } from "../support/processes";

test("the README's command plans the example, and the README's rule is copied from a recipe", async () => {
  const command = /^npm ci && (node .*)$/m.exec(readPage("README.md"))![1];
  expect(await run("sh", ["-c", command])).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/create_issue .* denied .* acme\/support-is-read-only/),
  });
  const shown = blocksOf("README.md").find(({ kind }) => kind === "json")!;
  const { phase, rules } = JSON.parse(readPage("examples/own-organisation/rules.json"));
  expect({ phase, ...rules[0] }).toEqual(JSON.parse(shown.text));
});

test.each(PAGES)("%s: every link has a target", (page) => {
  const anchorsOf = (target: string) =>
    [...readPage(target).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    );
  const broken = [...readPage(page).matchAll(/\]\((?!https:)([^)#]*)(?:#([^)]*))?\)/g)].filter(([, path, anchor]) => {
    const target = path ? join(dirname(page), path) : page;
    return !existsSync(join(ROOT, target)) || (anchor && !anchorsOf(target).includes(anchor));
  });
  expect(broken.map(([link]) => link)).toEqual([]);
});

/** The rows of Markdown tables that have extra spaces or dashes to line up their columns. */
function paddedRows(markdown: string) {
  const rows = markdown.replace(/^```[^]*?^```$/gm, "").match(/^ *\|.*/gm) ?? [];
  return rows.filter((row) => {
    const cells = row
      .trim()
      .replace(/`[^`]*`/g, "code")
      .split("|");
    // An empty cell may have two spaces: one after its left bar, and one before its right bar.
    return cells.some((cell) => cell !== "  " && /^ {2}| {2}$|^[ :]*-{4,}[ :]*$/.test(cell));
  });
}

test.each(PAGES)("%s: no table has padded cells", (page) => {
  expect(paddedRows(readPage(page))).toEqual([]);
});

test("the check for padding finds spaces and dashes, and ignores empty cells and code", () => {
  const padded = ["| a   | b |", "|   a | b |", "| ----- | --- |", "|     | b |"];
  const plain = ["| a | b |", "|---|---|", "|  | `a  | b` |", "```text\n| a   | b |\n```"];
  expect(paddedRows([...padded, ...plain].join("\n"))).toEqual(padded);
});
