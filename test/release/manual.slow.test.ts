// Runs the manual's examples. Each page gets a new project folder, and its code blocks are taken in order: a block with
// `file=NAME` is saved under that name, and the commands of a `console` block must print what the block shows.
import { chmodSync, cpSync, mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import escapeRegExp from "lodash/escapeRegExp";
import { folder, ROOT, write } from "../support/files";
import { blocksOf, PAGES, readPage } from "../support/manual";
import { CLI, run, serve } from "../support/processes";
import { mockProvider } from "../support/provider";

/** In the output that a page shows, … alone on a line matches any lines, and … within a line matches any text. */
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
  readPage(page).includes("```console") && (process.env.CURL || !readPage(page).includes("$ curl"));

test.each(PAGES.filter(isRunnable))("%s: its commands print what it shows", async (page) => {
  const cwd = project();
  // Servers listen on free ports. This maps each port that the page shows to the server's real URL.
  const urls = new Map<string, string>();
  const withRealUrls = (text: string) => text.replace(/http:\/\/127\.0\.0\.1:(\d+)/g, (_, port) => urls.get(port)!);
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
      const { code, stdout } = await run("sh", ["-c", `${withRealUrls(command)} 2>&1`], { cwd, env });
      expect({ command, code, stdout }).toEqual({
        command,
        code: 0,
        stdout: expect.stringMatching(patternOf(withRealUrls(shown))),
      });
    }
  }
});

test("the README's loop is the same as the first example in the guide to sessions, and runs", async () => {
  const [loop, again] = ["README.md", "docs/embedders/sessions.md"].map(
    (page) => /^```js\n([^]*?)^```/m.exec(readPage(page))![1],
  );
  expect(loop).toBe(again);
  const files = folder({ "a.txt": "Hello." });
  const path = join(files, "a.txt");
  const provider = await mockProvider([
    { call: "mcp__files__write_file", args: { path, content: "Gone." } },
    { call: "mcp__files__read_text_file", args: { path } },
    { say: "Done." },
  ]);
  const input = `const [model, prompt] = ["a-model", "Look."];\n${loop.replace("./mcp.json", "examples/agents/mcp.json")}`;
  const result = await run(process.execPath, ["--input-type=module"], {
    env: { ...provider.env, FOLDER: files },
    input,
  });
  provider.close();
  expect(result).toEqual({ code: 0, stdout: "", stderr: "" });
  expect(JSON.stringify(provider.requests[2].messages)).toMatch(/is not available.*Hello\./);
});
