// What specplan knows of single programs. This file is only data.

/** What an option of a wrapper does. */
export type OptionRole =
  /** Takes no value. */
  | "flag"
  /** Takes a value, in the same word or the next. */
  | "value"
  /** Takes a value only in the same word. */
  | "attached"
  /** Takes the next word, even from inside a cluster, as a shell's `-o` does. */
  | "next"
  /** The value is the folder that the command starts in. */
  | "directory"
  /** The value is a shell script. */
  | "script"
  /** The value is split into more arguments of the wrapper. */
  | "split"
  /** The value is the placeholder for the words that the wrapper adds. */
  | "placeholder"
  /** The same, but the value is optional, and `{}` by default. */
  | "optionalPlaceholder"
  /** No command is run. */
  | "inert"
  /** A shell reads its input, unless a command is given. */
  | "shell"
  /** A shell reads its input, whatever the operands are. */
  | "input"
  /** The operands are read as `operands: "command"`, `"joined"` or `"first"` would read them. */
  | "command"
  | "joined"
  | "first";

export interface Wrapper {
  /** Names with spaces between them, as in each string of this table. */
  readonly names: string;
  /** The program is a wrapper only with one of these as its first operand. */
  readonly subcommands?: string;
  /** An option that is not listed makes the script unknown. `-abc` stands for `-a -b -c`, and `-#` for a number. */
  readonly options?: Readonly<Partial<Record<OptionRole, string>>>;
  /** How many operands come before the command, such as the duration of `timeout`. `Infinity` if none is a command. */
  readonly skips?: number;
  /** How a skipped operand must start, if the wrapper checks that. */
  readonly skippedForm?: RegExp;
  /**
   * What the other operands are:
   * - `command` (the default): a program and its arguments.
   * - `joined`: the pieces of a script, as for `eval`.
   * - `first`: a script, and then its parameters.
   * - `file`: a script file, and then its parameters.
   * - `aliases`: definitions of aliases.
   * - `data`: nothing that runs. The program is listed because an option that the table lacks can run a command.
   */
  readonly operands?: "command" | "joined" | "first" | "file" | "aliases" | "data";
  /** With no command, the wrapper starts a shell that reads its input. */
  readonly startsShell?: true;
  /** The program that runs if no command is given. */
  readonly fallback?: string;
  /** For the shell's own commands, which start no process: whether the command runs at once, or at some later time. */
  readonly timing?: "inPlace" | "later";
  /** `NAME=VALUE` may come before the command. */
  readonly setsVariables?: true;
  /** The command's program may be a package with a version, and the wrapper removes a `--` after it. */
  readonly takesPackage?: true;
  /** The wrapper appends words to a command that has no placeholder. */
  readonly appends?: true;
  /** What the wrapper replaces with the words that it adds, such as `{}`. */
  readonly placeholder?: RegExp;
  /** The command ends before this word. */
  readonly endsBefore?: RegExp;
  /** Commands come after these words, anywhere among the arguments. Only the options in `value` are then listed. */
  readonly startsAfter?: RegExp;
  /** Those words of `startsAfter` whose command starts in another folder. */
  readonly changesFolder?: RegExp;
  /** Arguments that make the script unknown. */
  readonly unreadable?: RegExp;
}

export const WRAPPERS: readonly Wrapper[] = [
  // Shells, and the shell's own commands.
  {
    names: "sh bash rbash dash ash ksh mksh zsh",
    options: {
      flag: "-abefhiklmnprtuvxBCEHPT --login --noediting --noprofile --norc --no-rcs --posix --restricted --verbose",
      next: "-oO",
      first: "-c",
      input: "-s",
    },
    operands: "file",
    startsShell: true,
  },
  { names: "source .", operands: "file", timing: "inPlace" },
  { names: "eval", operands: "joined", timing: "inPlace" },
  { names: "trap", options: { inert: "-lpP" }, operands: "first", timing: "later" },
  { names: "alias", options: { flag: "-p" }, operands: "aliases", timing: "later" },
  { names: "command", options: { flag: "-p", inert: "-vV" }, timing: "inPlace" },
  { names: "builtin noglob nocorrect -", timing: "inPlace" },
  { names: "repeat", skips: 1, timing: "inPlace" },
  { names: "exec", options: { flag: "-cl", value: "-a" } },
  { names: "hash", options: { flag: "-rdlt" }, operands: "data" },
  { names: "mapfile readarray", options: { flag: "-t", value: "-dnOsuc" }, operands: "data" },
  { names: "compgen", options: { flag: "-abcdefgjksuv", value: "-oAGXPS" }, operands: "data" },
  { names: "fc", options: { inert: "-l" }, startsShell: true, skips: Infinity },

  // Another environment, user or root.
  {
    names: "env genv",
    options: {
      flag: "- -i0v --ignore-environment --null --debug",
      value: "-uaP --unset --argv0",
      attached: "--block-signal --default-signal --ignore-signal",
      directory: "-C --chdir",
      split: "-S --split-string",
    },
    setsVariables: true,
  },
  { names: "cross-env", setsVariables: true },
  {
    names: "sudo",
    options: {
      flag: "-AbBEHknNPS --askpass --background --bell --set-home --reset-timestamp --non-interactive --preserve-groups --stdin",
      value: "-CgprRtTuU --close-from --group --host --prompt --role --chroot --type --command-timeout --user",
      attached: "--preserve-env",
      directory: "-D --chdir",
      shell: "-is --login --shell",
      inert: "-eKlvV --edit --remove-timestamp --list --validate",
    },
    setsVariables: true,
  },
  { names: "doas", options: { flag: "-n", value: "-au", shell: "-s", inert: "-CL" } },
  { names: "pkexec", options: { flag: "--keep-cwd", value: "-u --user" }, startsShell: true },
  { names: "gosu su-exec", skips: 1 },
  {
    names: "su runuser sg newgrp",
    options: {
      flag: "- -flmpP --fast --login --preserve-environment --pty",
      value: "-gGw --group --supp-group --whitelist-environment",
      script: "-c --command --session-command",
    },
    skips: Infinity,
    startsShell: true,
  },
  { names: "chroot", options: { flag: "--skip-chdir", value: "--userspec --groups" }, skips: 1, startsShell: true },
  {
    names: "unshare",
    options: {
      flag: "-cCfimnprTuU --fork --ipc --map-root-user --mount --net --pid --user --uts",
      attached: "--mount-proc --kill-child",
      directory: "-w --wd",
    },
    startsShell: true,
  },
  { names: "nsenter", options: { flag: "-aCFimnpuU --all", value: "-t --target" }, startsShell: true },
  { names: "fakeroot", options: { flag: "-u", value: "-is" }, startsShell: true },
  { names: "systemd-run", options: { flag: "-dGPqt --user --scope --wait --pipe --quiet", value: "-pu --unit" } },
  { names: "busybox toybox", options: { inert: "--list --install" } },

  // Limits, locks and measurements.
  {
    names: "timeout gtimeout",
    options: { flag: "-fpv --foreground --preserve-status --verbose", value: "-ks --kill-after --signal" },
    skips: 1,
    skippedForm: /^\s*([+.\d]|-0|inf)/i,
  },
  {
    names: "time gtime",
    options: { flag: "-ahlpqv --append --portability --quiet --verbose", value: "-fo --format --output" },
  },
  { names: "nice", options: { flag: "-#", value: "-n --adjustment" } },
  { names: "ionice", options: { flag: "-t --ignore", value: "-cn --class --classdata", inert: "-pPu --pid" } },
  { names: "chrt", options: { flag: "-abfiorRv", inert: "-mp" }, skips: 1 },
  { names: "taskset", options: { flag: "-ac --all-tasks --cpu-list", inert: "-p --pid" }, skips: 1 },
  { names: "prlimit", options: { attached: "--as --core --cpu --fsize --nofile --nproc --stack", inert: "-p --pid" } },
  { names: "nohup chronic unbuffer eatmydata torsocks proxychains proxychains4 firejail bwrap setpriv numactl" },
  { names: "setsid", options: { flag: "-cfw --ctty --fork --wait" } },
  { names: "stdbuf", options: { value: "-ioe --input --output --error" } },
  { names: "caffeinate", options: { flag: "-dimsu", value: "-tw" } },
  { names: "sshpass", options: { flag: "-ev", value: "-dfpP" } },
  { names: "xvfb-run", options: { flag: "-al --auto-servernum", value: "-efnpsw --server-args --server-num" } },
  {
    names: "flock",
    options: {
      flag: "-eFnosux --close --exclusive --nb --no-fork --nonblock --shared --unlock --verbose",
      value: "-Ew --conflict-exit-code --timeout --wait",
      script: "-c --command",
    },
    skips: 1,
  },
  {
    names: "strace ltrace",
    options: { flag: "-cCdDfFikqrtTvwxyzZ", value: "-abeEIoOpPsSuX --output --trace" },
    unreadable: /^(-o|--output=)?[|!]/,
  },
  {
    names: "valgrind",
    options: {
      flag: "-qsv --quiet",
      attached: "--error-exitcode --leak-check --log-file --show-leak-kinds --tool --track-origins",
    },
  },
  {
    names: "script",
    options: {
      flag: "-aefFq --append --flush --quiet --return",
      value: "-BEIOT",
      attached: "-t --timing",
      script: "-c --command",
    },
    skips: 1,
    startsShell: true,
  },

  // A command that runs many times.
  {
    names: "watch",
    options: {
      flag: "-bcCegprtw --beep --chgexit --color --errexit --no-title --no-wrap --precise",
      value: "-nq --interval --equexit",
      attached: "-d --differences",
      command: "-x --exec",
    },
    operands: "joined",
  },
  {
    names: "xargs gxargs",
    options: {
      flag: "-0oprtx --null --open-tty --interactive --no-run-if-empty --verbose --exit --show-limits",
      value: "-adELnPRsS --arg-file --delimiter --max-args --max-procs --max-chars",
      attached: "-el --eof --max-lines",
      placeholder: "-IJ",
      optionalPlaceholder: "-i --replace",
    },
    fallback: "echo",
    appends: true,
  },
  {
    names: "parallel",
    options: {
      flag: "-0kmrtuvX --bar --dry-run --eta --gnu --keep-order --line-buffer --no-notice --no-run-if-empty --null --pipe --progress --tag --tty --will-cite --xargs",
      value: "-adjLnNP --arg-file --block --colsep --delimiter --halt --joblog --jobs --max-args --retries --timeout",
      command: "-q --quote",
    },
    operands: "joined",
    startsShell: true,
    appends: true,
    placeholder: /\{\d*(?:[.#%]|\/[./]?)?\}/,
    endsBefore: /^::::?\+?$/,
    unreadable: /\{\d*=/,
  },
  {
    names: "find gfind bfs",
    options: { value: "--name --iname --path --ipath --wholename --lname --regex --iregex --printf --newer" },
    startsAfter: /^-(exec|ok)(dir)?$/,
    changesFolder: /dir$/,
    placeholder: /\{\}/,
  },
  {
    names: "fd fdfind",
    startsAfter: /^(-[01aFgHiIlLpqsu]*[xX]|--exec(-batch)?)$/,
    placeholder: /\{(?:\.|\/[./]?)?\}/,
    appends: true,
    unreadable: /^(-[xX].|--exec(-batch)?=)/,
  },

  // Package managers.
  {
    names: "npx pnpx bunx",
    options: {
      flag: "-qy --bun --ignore-existing --no --no-install --offline --prefer-offline --prefer-online --quiet --silent --workspaces --yes",
      value: "-pw --cache --loglevel --node-options --package --prefix --registry --workspace",
      script: "-c --call",
      inert: "-hv",
    },
    takesPackage: true,
    startsShell: true,
  },
  {
    names: "npm",
    subcommands: "exec exe x",
    options: {
      flag: "-qsy --no --no-install --offline --prefer-offline --prefer-online --quiet --silent --workspaces --ws --yes",
      value: "-w --cache --loglevel --package --prefix --registry --workspace",
      script: "-c --call",
    },
    takesPackage: true,
    startsShell: true,
  },
  {
    names: "pnpm",
    subcommands: "exec dlx",
    options: {
      flag: "-rsw --parallel --recursive --silent --stream --workspace-root",
      value: "-F --filter --package --reporter --workspace-concurrency",
      directory: "-C --dir",
      joined: "-c --shell-mode",
    },
    takesPackage: true,
  },
  {
    names: "yarn",
    subcommands: "exec dlx",
    options: { flag: "-qs --quiet --silent", value: "-p --package", directory: "--cwd" },
    takesPackage: true,
  },
  { names: "bun", subcommands: "x", options: { flag: "--bun", value: "-p --package" }, takesPackage: true },
  { names: "corepack", takesPackage: true },
  {
    names: "uv",
    subcommands: "run",
    options: {
      flag: "-mnqsUv --active --all-extras --all-groups --all-packages --dev --exact --frozen --isolated --locked --module --no-cache --no-dev --no-editable --no-env-file --no-progress --no-project --no-sync --offline --quiet --refresh --script --upgrade --verbose",
      value:
        "-pw --cache-dir --color --env-file --extra --group --index --index-url --no-group --only-group --package --project --python --with --with-editable --with-requirements",
      directory: "--directory",
    },
  },
  {
    names: "uvx",
    options: { flag: "-nqv --isolated --no-cache --offline --quiet", value: "-pw --from --python --with" },
    takesPackage: true,
  },
  {
    names: "poetry pipenv pdm hatch rye pipx pixi",
    subcommands: "run",
    options: {
      flag: "-nqv --no-ansi --no-interaction --quiet --verbose",
      value: "-eP --environment --project --python --spec",
      directory: "-C --directory",
    },
  },
  {
    names: "conda mamba micromamba",
    subcommands: "run",
    options: { flag: "-v --live-stream --no-capture-output", value: "-np --name --prefix", directory: "--cwd" },
  },
  { names: "bundle bundler rbenv pyenv asdf", subcommands: "exec", options: { value: "--gemfile" } },
  { names: "direnv", subcommands: "exec", skips: 1 },
  { names: "rustup", subcommands: "run", options: { flag: "--install" }, skips: 1 },
];

/** Programs that print or add the names of existing files, unless they have one of `PRINTS_OTHER_TEXT`. */
export const FILE_LISTERS = /^(g?find|bfs|fd|fdfind|ls)$/;
export const PRINTS_OTHER_TEXT = /^--?(f?printf|format|exec|ok)/;

/** Shells with another syntax, and programs that give their input to a shell. */
export const OTHER_SHELLS = /^(pwsh|powershell|cmd|wsl|fish|nu|csh|tcsh|elvish|xonsh|at)$/;

/** PowerShell's commands, such as `Remove-Item`. The best known are also found in lower case. */
export const CMDLETS: readonly RegExp[] = [
  /^[A-Z][A-Za-z]+-[A-Z][A-Za-z]+$/,
  /^(add|clear|copy|get|invoke|move|new|out|remove|rename|set|start|stop)-(childitem|command|content|expression|file|item|itemproperty|location|process|restmethod|webrequest)$/i,
];

/** Programs whose long options have one dash, so that `-delete` is no cluster. */
export const SINGLE_DASH_PROGRAMS = /^(g?find|bfs|go|java|javac|openssl|terraform|tofu|packer|ffmpeg|xcodebuild)$/;

/**
 * The shell's commands that set variables. Each operand is `NAME` or `NAME=VALUE`. With `option`, only that option's
 * value is a name. `fallback` is set even if no name is given.
 */
export const SETTERS: Readonly<Record<string, { option?: string; fallback?: string }>> = {
  export: {},
  declare: {},
  typeset: {},
  local: {},
  readonly: {},
  unset: {},
  let: { fallback: "_" },
  read: { fallback: "REPLY" },
  mapfile: { fallback: "MAPFILE" },
  readarray: { fallback: "MAPFILE" },
  getopts: { fallback: "OPTARG" },
  printf: { option: "-v" },
  wait: { option: "-p" },
};

/** Substitutions that give exactly one word, even without quotes. */
export const ONE_WORD_SUBSTITUTION = /^(?:\$\(|`)(nproc|whoami|hostname|id -[ug]n?|uname(?: -[mrs])?)[)`]$/;

/** Variables whose values bash runs, or takes as the names of programs. */
export const CODE_VARIABLES = /^(PS4|BASH_ENV|BASH_ALIASES|BASH_CMDS|BASH_FUNC_.*)$/;
