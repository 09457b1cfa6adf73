import { diff } from "../../authoring/diff/diff";
import { effectLines } from "../../authoring/diff/report";
import { unusedEntries } from "../../authoring/name-checks";
import { editToggles, isAlwaysSafe, isList, type EditResult, type ToggleEdit } from "../../authoring/toggle-file";
import { formatDiagnostic } from "../../common/diagnostics";
import { InvalidPolicyError, messageOf, SpecplanError } from "../../common/errors";
import { didYouMean, suggest } from "../../common/suggest";
import { printable, quote } from "../../common/text";
import { PlanMaker } from "../../plan/make-plan";
import { inspectPolicy } from "../../policy/load";
import type { Policy } from "../../policy/model";
import { Sources } from "../../policy/sources";
import { releaseOf } from "../../policy/store";
import { NAME_LISTS, VALUE_PREFIX } from "../../policy/terms";
import {
  diagnoseToggles,
  mergeToggles,
  salvageLists,
  SWITCHES,
  togglesProblems,
  togglesRevision,
  type Toggles,
} from "../../policy/toggles";
import { aliasesOf } from "../../specs/spellings";
import { EXIT, misuse, note, print, type ExitCode } from "../output";
import { readStepInput, readSteps } from "../step-input";

export interface ToggleOptions {
  readonly rules?: string[];
  readonly toggles: string;
  readonly step?: string[];
  readonly mcp?: string[];
  readonly dryRun?: boolean;
}

const ACTIONS = ["show", "set", "unset", ...NAME_LISTS.flatMap((list) => [list, `un${list}`])];
const FLAGS = new Map([
  ["true", true],
  ["on", true],
  ["false", false],
  ["off", false],
]);

/** What is typed is text for a string value, and JSON for any other. */
function valueOf(key: string, text: string, policy: Policy | undefined): unknown {
  if (key.startsWith(VALUE_PREFIX) && policy?.facts.get(key)?.type === "string") return text;
  try {
    return FLAGS.get(text) ?? JSON.parse(text);
  } catch {
    return text;
  }
}

function editsOf(action: string, args: readonly string[], policy: Policy | undefined): ToggleEdit[] {
  if (isList(args[0]) && action.endsWith("set")) return editsOf(action.replace("set", args[0]), args.slice(1), policy);
  const list = action.replace(/^un/, "");
  if (args.length === 0)
    throw misuse(
      `toggle ${action} needs ${isList(list) ? "a glob" : "a key, such as features.NAME, values.NAME or rules.NAME"}.`,
    );
  if (isList(list)) return args.map((name) => ({ section: list, name, value: action === list || undefined }));

  const pairs = action === "set" && args.length === 2 && !args[0]!.includes("=") ? [args.join("=")] : args;
  return pairs.map((pair) => {
    const [, key = pair, text] = (action === "set" && /^([^=]*)=(.*)$/s.exec(pair)) || [];
    const section = SWITCHES.find((kind) => key.startsWith(`${kind}.`));
    if (!section) throw misuse(`A key is features.NAME, values.NAME or rules.NAME, not ${quote(key)}.`);
    if (action === "set" && text === undefined) throw misuse(`Give ${quote(key)} a value: toggle set KEY VALUE.`);
    return {
      section,
      name: key.slice(section.length + 1),
      value: text === undefined ? undefined : valueOf(key, text, policy),
    };
  });
}

function printRevisions(toggles: Toggles, policy: Policy | undefined): void {
  print(`togglesRevision ${togglesRevision(mergeToggles([toggles]))}`);
  if (policy)
    print(
      printable(
        `revision        ${releaseOf(policy, [toggles]).revision}   (with ${policy.layers.map(({ name }) => name).join(", ")})`,
      ),
    );
}

function show(file: string, policy: Policy | undefined): ExitCode {
  const document = new Sources().read(file, file, false);
  const diagnostics = diagnoseToggles(document, policy);
  if (togglesProblems(document.value).length > 0) throw new InvalidPolicyError(diagnostics);
  const toggles = mergeToggles([document.value as Toggles]);
  const lines = [
    ...SWITCHES.flatMap((kind) =>
      Object.entries(toggles[kind]).map(([name, value]) => `${kind}.${name} = ${quote(value)}`),
    ),
    ...NAME_LISTS.flatMap((list) => (toggles[list] ?? []).map((glob) => `${list} ${quote(glob)}`)),
  ];
  print(lines.map(printable).join("\n") || "No toggle is set.");
  if (diagnostics.length > 0) throw new InvalidPolicyError(diagnostics);
  printRevisions(toggles, policy);
  return EXIT.ok;
}

async function preview(
  { before, after }: EditResult,
  steps: ReadonlyMap<string, unknown>,
  policy: Policy,
): Promise<void> {
  const usable = (value: unknown): Toggles =>
    togglesProblems(value).length === 0 ? (value as Toggles) : salvageLists(value);
  const is = releaseOf(policy, [usable(after.value)]);
  const { effects } = await diff(releaseOf(policy, [usable(before.value)]), is, { steps, derive: false });
  print(effectLines(effects, steps.size > 1).join("\n"));

  const maker = new PlanMaker();
  const plans = await Promise.all([...steps.values()].map((step) => maker.make(is, step)));
  const tools = plans.flatMap(({ result }) => result.tools);
  const names = [
    ...tools.flatMap(aliasesOf),
    ...plans.flatMap(({ servers }) => servers.map(({ name }) => `${name}/*`)),
  ];
  for (const list of NAME_LISTS) {
    for (const glob of unusedEntries(is.toggles[list] ?? [], tools, policy))
      note(
        `warning: The ${list} ${quote(glob)} matches no tool in the given steps and catalogs.${didYouMean(suggest(glob, names))}`,
      );
  }
}

export async function toggle(action: string, args: string[], options: ToggleOptions): Promise<ExitCode> {
  if (!ACTIONS.includes(action))
    throw misuse(`The actions are ${ACTIONS.join(", ")}, not ${quote(action)}.${didYouMean(suggest(action, ACTIONS))}`);
  const { toggles: file, step = [], mcp, dryRun } = options;
  const loaded = inspectPolicy(options.rules ?? []);
  const policy = loaded.diagnostics.length === 0 ? loaded.policy : undefined;
  const edits = action === "show" ? [] : editsOf(action, args, policy);
  // The kill switch must work while a rule file is broken. Other toggles cannot be checked then.
  if (!policy && !edits.every(isAlwaysSafe)) throw new InvalidPolicyError(loaded.diagnostics);
  if (!policy)
    note(
      `${formatDiagnostic(loaded.diagnostics[0]!)}\nwarning: The rules do not load, so names in the toggles are not checked.`,
    );
  if (action === "show") return show(file, policy);

  const steps = await readSteps(step, { mcp });
  if (mcp && steps.size === 0) steps.set("the catalogs", (await readStepInput(undefined, { mcp })).step);
  const result = await editToggles(file, edits, policy, dryRun);
  print(
    printable(
      dryRun
        ? "A dry run: nothing was written."
        : result.after === result.before
          ? `${file} has that already.`
          : `${result.created ? "Created" : "Updated"} ${file}.`,
    ),
  );
  if (result.remaining.length > 0) {
    note(result.remaining.map((diagnostic) => formatDiagnostic({ ...diagnostic, severity: "warning" })).join("\n"));
    note(
      "warning: If --rules names the service's own stack, the service keeps its last good toggles and adds only new deny and ask entries, until these are mended.",
    );
  }
  if (togglesProblems(result.after.value).length === 0)
    printRevisions(result.after.value as Toggles, result.remaining.length === 0 ? policy : undefined);
  if (policy && steps.size > 0) {
    await preview(result, steps, policy).catch((error: unknown) => {
      if (!(error instanceof SpecplanError)) throw error;
      note(`warning: The change cannot be shown, since a step does not plan. ${messageOf(error)}`);
    });
  }
  return EXIT.ok;
}
