import { Command, InvalidArgumentError, Option } from "commander";
import { printableLines } from "../util/text";
import { VERSION } from "../util/version";
import { APIS, CALLERS } from "../core/step/types";
import type { ExitCode } from "./output";

const repeated = (flags: string, description: string): Option =>
  new Option(flags, description).argParser((value, earlier: string[] = []) => [...earlier, value]);
const choice = (flags: string, description: string, choices: readonly string[]): Option =>
  new Option(flags, description).choices(choices);
const format = (...choices: string[]): Option =>
  choice("--format <format>", "the form of the output", choices).default(choices[0]);

function number(flags: string, description: string, least: number, most: number): Option {
  return new Option(flags, description).argParser((text) => {
    if (text.trim() === "" || !(Number(text) >= least && Number(text) <= most))
      throw new InvalidArgumentError(`Give a number from ${least} to ${most}.`);
    return Number(text);
  });
}

const rules = (): Option =>
  repeated("--rules <layer>", "a shipped pack, a pack's folder or a rule file; repeat it to stack layers");
const toggles = (): Option => repeated("--toggles <file>", "a toggles file; may be repeated");
const mcp = (): Option =>
  repeated("--mcp <name=file>", "a saved tools/list result, or a folder of them; may be repeated");

const solverTimeout = (what: string): Option =>
  number("--timeout <seconds>", `the solver's time limit ${what}`, 0.001, 86_400).default(60);

const stepOptions = (): Option[] => [
  rules(),
  toggles(),
  new Option("--config <file>", "a Codex config.toml"),
  new Option("--models <file>", "a Codex model catalog"),
  new Option("--model <slug>", "the catalog's entry to use; the default is the config's model"),
  mcp(),
  choice("--api <api>", "the API to plan for", APIS),
];

const port = (description: string): Option => number("--port <number>", description, 0, 65535);
const servingOptions = (): Option[] => [
  repeated("--shadow-rules <layer>", "also plan real steps under this stack, and report what differs"),
  repeated("--shadow-toggles <file>", "the same with these toggles, in place of those in force"),
  number("--shadow-sample <share>", "the share of steps that the shadow plans, from 0 to 1", 0, 1),
  new Option("--host <address>", "any but loopback needs a token").default("127.0.0.1"),
  new Option("--token-file <file>", "holds the bearer token; or set SPECPLAN_TOKEN"),
  number("--max-body <MiB>", "the largest request", 0.001, 128).default(16),
  choice("--log-level <level>", "warn leaves out the line for each plan and call", [
    "info",
    "warn",
    "error",
    "silent",
  ]).default("info"),
];

const TOGGLE_ACTIONS = `
Actions:
  show                       list the toggles, and mark those that have run out
  deny GLOB, undeny GLOB     the kill switch
  ask GLOB, unask GLOB       calls that need approval
  set KEY VALUE, unset KEY   a KEY is features.NAME, values.NAME or rules.NAME
  scope NAME                 change a scoped entry's --where, --percent or end
  drop NAME                  remove a scoped entry
  prune                      remove the entries that have run out
  history                    list who changed what, when and why
  undo                       take the last change back
  restore                    make a missing file again from its journal`;

type Handler = (...args: never[]) => ExitCode | Promise<ExitCode>;

/** Each command's code is loaded only when it runs, which keeps start-up short. */
export function createProgram(): Command {
  const program = new Command("specplan")
    .description("Decides which tools an LLM agent gets on each request, by JSON rules, and says why.")
    .version(VERSION)
    .exitOverride()
    .configureOutput({ outputError: (text, write) => write(printableLines(text)) })
    .addHelpText("after", "\nExit codes: 0 success; 1 a finding or a failed plan; 2 a wrong call or unreadable input.");

  const add = (usage: string, description: string, options: Option[], load: () => Promise<Handler>): Command => {
    const command = program.command(usage).description(description);
    for (const option of options) command.addOption(option);
    return command.action(async (...args: unknown[]) => {
      process.exitCode = await (await load())(...(args as never[]));
    });
  };

  add(
    "plan [step]",
    "Plan a step, from a file or - for stdin.",
    [
      ...stepOptions(),
      format("table", "json", ...APIS),
      new Option("--previous <file>", "an earlier plan's JSON, to say what changed"),
    ],
    async () => (await import("./commands/plan.js")).plan,
  );
  add(
    "explain <tool> [step]",
    "Say why a tool is where it is, or how a call to it is decided.",
    [
      ...stepOptions(),
      new Option("--arguments <json>", "explain a call with these arguments"),
      choice("--caller <caller>", "who makes that call", CALLERS),
      repeated("--called <key>", "a tool that has run before it; may be repeated"),
      format("text", "table", "json", ...APIS),
    ],
    async () => (await import("./commands/plan.js")).explain,
  );
  add(
    "init <folder>",
    "Write a starter pack with one rule and one test.",
    [new Option("--extends <pack>", "the shipped pack to build on").default("portable")],
    async () => (await import("./commands/init.js")).init,
  );
  add(
    "facts [filter]",
    "List a stack's facts, values, named conditions, phases, events and operators.",
    [rules(), toggles(), format("text", "markdown", "json")],
    async () => (await import("./commands/facts.js")).facts,
  );
  add(
    "check [layers...]",
    "Report every problem in a stack.",
    [rules(), toggles(), mcp(), new Option("--strict", "fail on warnings too"), format("text", "json")],
    async () => (await import("./commands/check.js")).check,
  );
  add(
    "test [paths...]",
    "Run policy tests. A path is a layer, or the tests to run.",
    [
      rules(),
      toggles(),
      new Option("--coverage", "list the rules that never fired"),
      number("--min-coverage <percent>", "fail if fewer rules fired", 0, 100),
    ],
    async () => (await import("./commands/test.js")).test,
  );
  add(
    "prove [layers...]",
    "Prove a stack's invariants for every step, catalog and call, or show what breaks them.",
    [
      rules(),
      toggles(),
      new Option("--any-toggles", "prove them whatever toggles lie above the given ones"),
      solverTimeout("for each invariant"),
      format("text", "json"),
    ],
    async () => (await import("./commands/prove.js")).prove,
  );
  add(
    "diff [steps...]",
    "Say what the model gains or loses between two stacks or two toggles files, or prove that nothing changes.",
    [
      repeated("--before <layer>", "a layer of the old stack"),
      repeated("--after <layer>", "a layer of the new stack"),
      repeated("--before-toggles <file>", "the old toggles"),
      repeated("--after-toggles <file>", "the new toggles"),
      repeated("--rules <layer>", "a layer under both stacks"),
      repeated("--toggles <file>", "toggles on both sides"),
      mcp(),
      new Option("--no-derive", "use only the given steps"),
      choice("--fail-on <kind>", "exit 1 on such a change", ["widened", "narrowed", "any"]),
      new Option("--prove", "exit 0 only if it is proved that there is none; the default kind is widened"),
      solverTimeout("for the whole diff"),
      format("text", "markdown", "json"),
    ],
    async () => (await import("./commands/diff.js")).diff,
  );
  add(
    "catalog [list]",
    "Start the MCP servers of a config.toml or mcpServers file, and save their tools.",
    [
      new Option("--config <file>", "the server list, in place of the argument"),
      repeated("--server <name>", "only this server; may be repeated"),
      new Option("--out <folder>", "write a file for each server and say what changed, in place of printing a step"),
      number("--timeout <seconds>", "for each server to start and list its tools", 0.01, 3600).default(30),
    ],
    async () => (await import("./commands/catalog.js")).catalog,
  );
  add(
    "vet",
    "Write a layer that denies each MCP tool that is new or has changed, and say what has.",
    [
      mcp().makeOptionMandatory(),
      new Option("--out <file>", "the layer; servers in it that are not named stay").makeOptionMandatory(),
      new Option("--check", "write nothing, and exit 1 on a change"),
    ],
    async () => (await import("./commands/vet.js")).vet,
  );
  add(
    "toggle <action> [args...]",
    "Show or edit a toggles file, for every step or for some, and take a change back.",
    [
      repeated(
        "--toggles <file>",
        "the service's toggles files, in its order; the last is edited",
      ).makeOptionMandatory(),
      new Option("--edit <file>", "edit this one of them"),
      rules(),
      new Option("--reason <text>", "why, for the journal"),
      repeated("--where <path=values>", "only for such steps, as in attributes.tenant=acme,globex; may be repeated"),
      number("--percent <number>", "only for this share of the values at --by", 0, 100),
      new Option("--by <path>", "a path into the step, such as attributes.tenant"),
      new Option("--for <time>", "only for this long, such as 30m, 2h or 7d").conflicts("until"),
      new Option("--until <time>", "only until then, such as 2027-01-05T09:00:00Z"),
      new Option("--name <name>", "the scoped entry to make or change"),
      new Option("--wait <url...>", "return once these replicas have it in force, or fail").conflicts("dryRun"),
      number("--timeout <seconds>", "for --wait", 0, 3600).default(10),
      new Option("--token-file <file>", "holds the replicas' token; or set SPECPLAN_TOKEN"),
      repeated("--step <file>", "a step, to show what changes; may be repeated"),
      mcp(),
      new Option("--dry-run", "write nothing"),
      choice("--format <format>", "the form of show and history", ["text", "json"]).default("text"),
    ],
    async () => (await import("./commands/toggle.js")).toggle,
  ).addHelpText("after", TOGGLE_ACTIONS);
  add(
    "serve",
    "Serve plans and the inspector over HTTP, and reload when a file changes.",
    [rules(), toggles(), mcp(), port("0 takes a free one").default(7878), ...servingOptions()],
    async () => (await import("./commands/serve.js")).serve,
  );
  add(
    "mcp <servers>",
    "Serve the MCP servers of a list as one, under the policy: on stdio, or with --port over HTTP.",
    [
      rules(),
      toggles(),
      new Option("--step <file>", "the step that rules read, such as its attributes"),
      number("--wait <seconds>", "how long clients wait for servers that are still starting", 0, 3600).default(5),
      port("serve streamable HTTP at /mcp; 0 takes a free one"),
      new Option("--callers <file>", "a partial step for the SHA-256 of each token").conflicts("tokenFile"),
      number("--max-sessions <count>", "past it, the caller who has the most loses one", 1, 100_000).default(1000),
      number("--idle <seconds>", "ends a session that has had no open request for this long", 0.01, 604_800).default(
        1800,
      ),
      ...servingOptions(),
    ],
    async () => (await import("./commands/mcp.js")).mcp,
  );
  return program;
}
