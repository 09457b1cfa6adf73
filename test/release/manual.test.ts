import { chmodSync, cpSync, existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import escapeRegExp from "lodash/escapeRegExp";
import { folder, ROOT, write } from "../support/files";
import { CLI, run, serve } from "../support/processes";

const pages = [
  "README.md",
  "CONTRIBUTING.md",
  ...(readdirSync(join(ROOT, "docs"), { recursive: true }) as string[]).flatMap((name) =>
    name.endsWith(".md") ? [`docs/${name}`] : [],
  ),
];
const read = (page: string) => readFileSync(join(ROOT, page), "utf8");
const blocksOf = (page: string) =>
  [...read(page).matchAll(/^```(\w+)(?: file=(\S+))?\n([^]*?)^```$/gm)].map(([, kind, file, text]) => ({
    kind,
    file,
    text,
  }));

/** A line that is only … stands for any lines, and one within a line for any text there. */
function patternOf(shown: string) {
  const lines = shown.split("\n").slice(0, -1);
  const parts = lines.map((line) => (line === "…" ? "(.*\n)*" : `${escapeRegExp(line).replaceAll("…", ".*")}\n`));
  return new RegExp(`^${parts.join("")}$`);
}

function project() {
  const cwd = folder();
  cpSync(join(ROOT, "examples"), join(cwd, "examples"), { recursive: true });
  mkdirSync(join(cwd, "node_modules"));
  symlinkSync(ROOT, join(cwd, "node_modules/specplan"));
  symlinkSync(join(ROOT, "node_modules/@modelcontextprotocol"), join(cwd, "node_modules/@modelcontextprotocol"));
  chmodSync(write(join(cwd, "bin/specplan"), `#!/bin/sh\nexec node "${CLI}" "$@"\n`), 0o755);
  return cwd;
}

const isRunnable = (page: string) =>
  read(page).includes("```console") && (process.env.CURL || !read(page).includes("$ curl"));

test.each(pages.filter(isRunnable))("%s: its commands print what it shows", async (page) => {
  const cwd = project();
  const urls = new Map<string, string>();
  const real = (text: string) => text.replace(/http:\/\/127\.0\.0\.1:(\d+)/g, (_, port) => urls.get(port)!);
  expect.hasAssertions();
  for (const { kind, file, text } of blocksOf(page)) {
    if (file) write(join(cwd, file), text);
    if (kind !== "console") continue;
    for (const [, command, shown] of text.matchAll(/^\$ (.*)\n((?:(?!\$ ).*\n)*)/gm)) {
      const [, flags, port = "7878"] = /^specplan serve (.*?)(?: --port (\d+))? > \S+ &$/.exec(command) ?? [];
      if (flags) {
        urls.set(port, (await serve(flags.split(" "), { cwd })).url);
        continue;
      }
      const env = { PATH: `${join(cwd, "bin")}:${process.env.PATH}` };
      const { code, stdout } = await run("sh", ["-c", `${real(command)} 2>&1`], { cwd, env });
      expect({ command, code, stdout }).toEqual({
        command,
        code: 0,
        stdout: expect.stringMatching(patternOf(real(shown))),
      });
    }
  }
});

test("the README's command plans the example, and the rule that it shows is a recipe's", async () => {
  const command = /^npm ci && (node .*)$/m.exec(read("README.md"))![1];
  expect(await run("sh", ["-c", command])).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/create_issue .* denied .* acme\/support-is-read-only/),
  });
  const shown = blocksOf("README.md").find(({ kind }) => kind === "json")!;
  const { phase, rules } = JSON.parse(read("examples/own-organisation/rules.json"));
  expect({ phase, ...rules[0] }).toEqual(JSON.parse(shown.text));
});

test.each(pages)("%s: its links lead somewhere", (page) => {
  const anchorsOf = (target: string) =>
    [...read(target).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    );
  const broken = [...read(page).matchAll(/\]\((?!https:)([^)#]*)(?:#([^)]*))?\)/g)].filter(([, path, anchor]) => {
    const target = path ? join(dirname(page), path) : page;
    return !existsSync(join(ROOT, target)) || (anchor && !anchorsOf(target).includes(anchor));
  });
  expect(broken.map(([link]) => link)).toEqual([]);
});
