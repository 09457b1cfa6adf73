// Paths on a real file system. The scripts here are only parsed.
import { mkdirSync, realpathSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import type { FileSystem } from "../../../src/core/actions/types";
import { LOCAL_FILES } from "../../../src/runtime/session/local-files";
import { folder } from "../../support/files";
import { read, SHELL, WORKSPACE } from "./support";

const home = realpathSync(folder({}));
const workspace = { home, project: `${home}/app`, cwd: `${home}/app` };
const FILES = ["app/.hidden", "app/a.ts", "app/src/b.ts", "app/src/deep/c.ts", "app/secrets/prod", "dotfiles/ssh/key"];
const LINKS = {
  "app/.env": "secrets/prod",
  "app/chain": ".env",
  "app/keys": "../.ssh",
  "app/dangling": `${home}/new/file`,
  "app/loop": "loop",
  ".ssh": "dotfiles/ssh",
  shortcut: "app",
};
for (const path of FILES) {
  mkdirSync(dirname(`${home}/${path}`), { recursive: true });
  writeFileSync(`${home}/${path}`, "");
}
for (const [path, target] of Object.entries(LINKS)) symlinkSync(target, `${home}/${path}`);

test.each([
  ["paths", "cat .env", ".env secrets/prod"],
  ["paths", "cat chain", ".env chain secrets/prod"],
  ["paths", "cat keys/key", "keys/key ~/.ssh/key ~/dotfiles/ssh/key"],
  ["paths", "cat keys/../x", "x ~/dotfiles/x ~/x"],
  ["paths", "cat loop/x", "loop/x"],
  ["paths", "cat ~/shortcut/a.ts", "a.ts"],
  ["writes", "touch dangling", "dangling ~/new/file"],
  ["writes", "touch ~/.ssh/new/file", "~/.ssh/new/file ~/dotfiles/ssh/new/file"],
  ["writes", "cp *.ts src", "src/a.ts"],
  ["writes", "cp -r secrets/. src", "src/prod"],
  ["writes", "ln -s ../new l; touch l/a", "l l/a ~/new/a"],
  ["writes", "ln -s src './~'; touch '~/a'", "src/a ~ ~/a ~/a"],
  ["writes", "ln a.ts b", "a.ts b"],
  ["deletes", "find secrets -type f -delete", "secrets secrets/prod"],
  ["deletes", "find . -type f -mtime +1 -delete", "*"],
  ["deletes", "find . -type f -delete", ". a.ts chain dangling keys loop secrets src"],
  ["deletes", "rm -rf keys", "keys"],
  ["deletes", "rm -rf keys/", "keys ~/.ssh ~/dotfiles/ssh"],
  ["paths", "cat *.ts s*/b.ts '*.ts' *.none", "*.none *.ts a.ts src/b.ts"],
  ["paths", "cat *den .h[a-j]dd?n .[!eh]*", "*den .[!eh]* .hidden"],
  ["paths", "shopt -s dotglob; cat *den", ".hidden dotglob"],
  ["paths", "cat ~/.s?h/*", "~/.ssh/key ~/dotfiles/ssh/key"],
  ["paths", "ls **/*.ts", "a.ts src/b.ts src/deep/c.ts"],
  ["deletes", "cd src; rm -rf ../build", "build"],
  ["deletes", "cd /missing; rm -rf src", "/missing/src src"],
  ["deletes", "cd /missing || rm -rf src", "/missing/src src"],
  ["deletes", "cd missing && rm -rf ../build", "build"],
  ["deletes", "make && cd missing && rm -rf ../build", "build"],
  ["deletes", "cd missing || exit 1; rm -rf ../build", "build"],
  ["deletes", "cd missing; make; cd ..; rm -rf dist", "dist"],
  ["deletes", "mkdir out; cd out; rm -rf ../build", "build"],
])("%s of %j", (key, command, expected) => {
  expect(read(key, SHELL, { command }, workspace, LOCAL_FILES)).toBe(expected);
});

test("a file tool's path follows links, and a reading tool's glob is expanded", () => {
  const paths = (path: string) => read("paths", { kind: "read", paths: "path" }, { path }, workspace, LOCAL_FILES);
  expect(paths("keys/../chain")).toContain("secrets/prod");
  expect(paths(".hid*")).toBe(".hid* .hidden");
});

describe("in a tree with no end", () => {
  const names = Array.from({ length: 50 }, (_, at) => `d${at}`);
  const endless: FileSystem = {
    kindOf: (path) => (path.includes(".") ? undefined : "folder"),
    readLink: () => undefined,
    list: (_, limit) => names.slice(0, limit).map((name) => ({ name, kind: "folder" })),
  };
  const paths = (command: string) => read("paths", SHELL, { command }, WORKSPACE, endless);

  test.each(["*.ts", ".env", "*.test.*", "test_*", "*.[jt]s"])("the deep glob **/%s stands for its matches", (name) => {
    expect(paths(`grep x **/${name}`)).toBe(`**/${name}`);
  });

  test.each(["cat **/.en?", "cat */*/*/*/*/x"])("the paths of %j are unknown", (command) => {
    expect(paths(command)).toBe("unknown");
  });
});
