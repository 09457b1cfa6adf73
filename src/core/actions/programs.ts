// What well-known programs do with their arguments. For any other program, every operand may be a path that it reads.
import type { PathUse } from "./findings";

/**
 * What an argument is, beside a path:
 * - `text`: only data, such as a pattern or a message.
 * - `code`: no path, though its URLs count.
 * - `directory`: the folder that later paths start from.
 * - `target`: the folder that the operands are copied into.
 * - `address`: a URL, whose scheme may be left out. A `download` is also saved under its last name.
 * - `login`: `user@host`.
 * - `repository`: a URL, `user@host:path`, or a path.
 * - `form`: data, which is read from a file after `@` or `<`.
 * - `patch`: a patch in Codex's format, which may also come as a here-document.
 */
export type ArgumentRole =
  | PathUse
  | ("text" | "code" | "directory" | "target" | "address" | "download" | "login" | "repository" | "form" | "patch");

/** A list of options is written with spaces between them. */
export interface Program {
  /** The options that take a value, by the value's role. */
  readonly options?: Readonly<Partial<Record<ArgumentRole, string>>>;
  /** Options whose value is optional, and so is never the next word. */
  readonly attached?: string;
  /** Options that take a name and then a value. The value is read as the option's own. */
  readonly pairs?: string;
  /** Words that may come first, and change nothing here. */
  readonly verbs?: string;
  /** True if the program writes no path but those that this entry gives. */
  readonly isKnown?: boolean;
  /** The role of the operands. The default is `named`. */
  readonly operands?: ArgumentRole;
  /** The role of the first operand, if it differs. */
  readonly first?: ArgumentRole;
  /** Set if the last operand is where the others are copied to. */
  readonly destination?: "written" | "deleted";
  /** True if the destination is replaced, or merged with the operand, even if it is a folder. */
  readonly replacesFolder?: true;
  /** True if each copy is a symlink to its operand. */
  readonly makesLinks?: true;
  /** True if an operand may be `host:path`. */
  readonly hasRemotes?: true;
  /** True if the first argument is a cluster of options even without a dash, as in `tar xf`. */
  readonly hasBareOptions?: true;
  /** What changes if one of some options is given. `-m=venv` is an option with that value. */
  readonly when?: Readonly<Record<string, Program>>;
  readonly subcommands?: Readonly<Record<string, Program>>;
}

/** Gives each of several names the same entry. */
function byName(table: Record<string, Program>): Record<string, Program> {
  return Object.fromEntries(
    Object.entries(table).flatMap(([names, program]) => names.split(" ").map((name) => [name, program])),
  );
}

const CONTEXT = "-A -B -C -m --after-context --before-context --context --max-count";
const READER: Program = { isKnown: true };
const GREP: Program = {
  ...READER,
  options: {
    text: `-e --regexp ${CONTEXT} --exclude --exclude-dir`,
    named: "-f --file --include --exclude-from",
  },
  first: "text",
  when: { "-e --regexp -f --file": { first: "named" } },
};
const COPY: Program = {
  isKnown: true,
  options: { target: "-t --target-directory", text: "-S --suffix" },
  destination: "written",
  when: { "-T --no-target-directory": { replacesFolder: true } },
};
const ENV_FILE = { listed: "--env-file --env-file-if-exists" };
const JQ: Program = {
  ...READER,
  options: { text: "--arg --argjson --indent", named: "--slurpfile --rawfile" },
  pairs: "--arg --argjson --slurpfile --rawfile",
  first: "text",
  when: { "-f --from-file": { first: undefined } },
};
const SSH_OPTIONS = { named: "-i -F -S", text: "-o -c -l", login: "-J" };
const EXCLUDE = "--exclude --exclude-dir --ignore";

const MESSAGE = { text: "-m --message --author --date --trailer", named: "-F --file" };
const GIT_COMMANDS = byName({
  "commit tag notes": { ...READER, options: MESSAGE },
  "merge stash": { options: MESSAGE },
  "add blame rev-parse": READER,
  "log show diff shortlog rev-list": {
    ...READER,
    options: { text: "-S -G --grep --author --format", written: "--output" },
    attached: "--pretty",
  },
  grep: GREP,
  "status ls-files": { ...READER, operands: "listed" },
  "branch check-ignore": { ...READER, operands: "text" },
  switch: { operands: "text" },
  config: { options: { written: "-f --file" }, operands: "text" },
  rm: { operands: "removed", when: { "--cached -n --dry-run": { operands: "text" } } },
  mv: { operands: "removed", destination: "written" },
  restore: {
    options: { text: "-s --source" },
    operands: "written",
    when: { "-S --staged": { operands: "text" }, "-W --worktree": { operands: "written" } },
  },
  checkout: { options: { text: "-b -B --orphan" }, operands: "written" },
  clean: { options: { text: "-e --exclude" }, operands: "removed", when: { "-n --dry-run": { operands: "named" } } },
  clone: {
    options: { text: "-b --branch -o --origin -c --depth --filter -j" },
    first: "repository",
    operands: "written",
  },
  "fetch push ls-remote remote": { ...READER, operands: "repository" },
  "pull submodule": { operands: "repository" },
});

export const PROGRAMS: Readonly<Record<string, Program>> = byName({
  "echo printf tr basename dirname which type export unset alias sleep kill seq expr exit": {
    ...READER,
    operands: "text",
  },
  "cat less more nl wc file tree diff cmp sha256sum shasum md5sum cd pushd pwd true": READER,
  "ls stat test [ [[ du realpath readlink": { ...READER, operands: "listed" },
  "grep egrep fgrep zgrep": GREP,
  "rg ag ack": {
    ...READER,
    options: {
      text: `-e --regexp ${CONTEXT} -t --type -T --type-not -r --replace -j -M --max-depth --ignore`,
      named: "-f --file -g --glob --iglob --ignore-file",
    },
    first: "text",
    when: { "-e --regexp -f --file --files": { first: "named" } },
  },
  "sed gsed": {
    ...READER,
    options: { text: "-e --expression", named: "-f --file" },
    attached: "-i",
    first: "text",
    when: { "-i --in-place": { operands: "written" }, "-e --expression -f --file": { first: undefined } },
  },
  "awk gawk mawk": {
    options: { text: "-F -v", named: "-f --file -i --include" },
    first: "code",
    when: { "-i": { operands: "written" }, "-f --file": { first: undefined } },
  },
  "jq gojq": JQ,
  yq: {
    ...JQ,
    options: { text: "-o -p -I --arg" },
    verbs: "e eval ea eval-all",
    when: { ...JQ.when, "-i --inplace --in-place": { operands: "written" } },
  },
  "fd fdfind": { options: { text: "-e --extension -t --type -E --exclude -d --max-depth" }, first: "text" },
  "jest vitest mocha pytest playwright": { options: { text: "-t --testNamePattern -g --grep -k" } },
  "perl ruby": { options: { code: "-e -E" }, attached: "-i -M -m -I -r", when: { "-i": { operands: "written" } } },
  "python python2 python3": {
    options: { code: "-c", text: "-m" },
    when: { "-m=venv": { operands: "made" }, "-m=json.tool": { ...READER, first: "named", operands: "written" } },
  },
  virtualenv: { operands: "made" },
  "node bun": { options: { ...ENV_FILE, code: "-e --eval -p --print" } },
  "deno tsx uv docker docker-compose podman": { options: ENV_FILE },
  "prettier eslint gofmt": { when: { "-w --write --fix": { operands: "written" } } },

  rm: { operands: "removed", when: { "-r -R --recursive": { operands: "deleted" } } },
  rimraf: { operands: "deleted" },
  "rmdir unlink trash trash-put": { operands: "removed" },
  mv: { ...COPY, operands: "removed" },
  cp: COPY,
  // A hard link is a way to write its source.
  "ln link": {
    ...COPY,
    operands: "written",
    when: {
      "-s --symbolic": { operands: "named", makesLinks: true },
      "-T --no-target-directory -n --no-dereference -h": { replacesFolder: true },
    },
  },
  install: {
    ...COPY,
    options: { ...COPY.options, text: "-m --mode -o --owner -g --group -S --suffix" },
    when: { "-d --directory": { operands: "made", destination: undefined } },
  },
  rsync: {
    options: { text: `-e --rsh -f --filter --include --chmod --chown --port --timeout --bwlimit ${EXCLUDE}` },
    destination: "written",
    hasRemotes: true,
    when: {
      "--del --delete --delete-before --delete-during --delete-delay --delete-after --delete-excluded": {
        destination: "deleted",
      },
      "--remove-source-files": { operands: "removed" },
    },
  },
  scp: { options: { ...SSH_OPTIONS, text: "-o -c -l -P" }, destination: "written", hasRemotes: true },
  "tee sponge mkfifo vi vim nvim ex ed nano emacs": { operands: "written" },
  shred: { options: { text: "-n --iterations -s --size" }, operands: "written" },
  touch: { options: { text: "-d --date -t", named: "-r --reference" }, operands: "written" },
  truncate: { options: { text: "-s --size", named: "-r --reference" }, operands: "written" },
  mkdir: { options: { text: "-m --mode" }, operands: "made" },
  "chmod chattr": { first: "text", operands: "replaced", when: { "-r -w -x -i -a --reference": { first: undefined } } },
  "chown chgrp": { first: "text", operands: "replaced", when: { "--reference": { first: undefined } } },
  setfacl: { options: { text: "-m --modify -x --remove --set" }, operands: "replaced" },
  dd: { options: { named: "if", written: "of" }, operands: "text" },
  sort: { ...READER, options: { written: "-o --output", text: "-t -k" } },
  cut: { ...READER, options: { text: "-d --delimiter -f -c -b" } },
  "head tail": { ...READER, options: { text: "-n -c" } },
  "shuf iconv gcc g++ cc clang": { options: { written: "-o --output" } },
  uniq: { ...READER, options: { text: "-f -s -w" }, first: "named", operands: "written" },
  patch: {
    options: { named: "-i --input", written: "-o --output", directory: "-d --directory", text: "-p" },
    first: "written",
  },
  "gzip gunzip bzip2 bunzip2 xz unxz": {
    operands: "written",
    when: { "-c --stdout -l --list -t --test": { operands: "named" } },
  },
  tar: {
    options: { named: "-f --file -T --files-from", directory: "-C --directory", text: EXCLUDE },
    hasBareOptions: true,
    when: {
      "-x --extract --get": { options: { written: "-C --directory" }, operands: "written" },
      "-c --create -r --append -u --update": { options: { written: "-f --file" } },
      "--remove-files": { operands: "deleted" },
    },
  },
  zip: { options: { text: "-x --exclude" }, first: "written" },
  unzip: { options: { written: "-d", text: "-x -P" } },
  "apply_patch applypatch": { operands: "patch" },
  make: { options: { directory: "-C --directory" } },

  curl: {
    options: {
      written: "-o --output --output-dir -D --dump-header -c --cookie-jar --trace --trace-ascii --stderr",
      named: "-T --upload-file -K --config -b --cookie -E --cert --key --cacert --capath --netrc-file --unix-socket",
      form: "-d --data --data-ascii --data-binary --data-urlencode --json -F --form -H --header -w --write-out",
      address: "--url -x --proxy --socks5 --socks5-hostname",
      text:
        "-X --request -u --user -A --user-agent -e --referer -m --max-time --connect-timeout --retry --retry-delay " +
        "--retry-max-time --max-redirs --limit-rate -r --range -C --continue-at --proto --data-raw --form-string " +
        "--noproxy --oauth2-bearer -U --proxy-user -z",
    },
    operands: "address",
    when: { "-O --remote-name --remote-name-all": { operands: "download" } },
  },
  wget: {
    options: {
      written: "-O --output-document -o --output-file -a --append-output -P --directory-prefix",
      named: "-i --input-file --post-file --body-file --load-cookies",
      text: "-t --tries -T --timeout -U --user-agent -w --wait -l --level -A -R -e --header --post-data --user --password",
    },
    operands: "download",
    when: { "-O --output-document -P --directory-prefix --spider": { operands: "address" } },
  },
  "ssh sftp": {
    options: { ...SSH_OPTIONS, text: "-o -c -l -p -P -L -R -D -W -b -e -m -O" },
    first: "login",
    operands: "code",
  },
  git: {
    options: { directory: "-C", text: "-c", named: "--git-dir --work-tree" },
    subcommands: GIT_COMMANDS,
  },
  specplan: {
    subcommands: byName({
      "check test explain plan facts prove diff": READER,
      "toggle hook": { subcommands: byName({ "show history status log": READER }) },
    }),
  },
  gh: { options: { text: "-t --title -b --body -n --notes -m -q --jq -S --search" } },
});
