import { readdirSync } from "node:fs";
import { basename, join } from "node:path";
import { sortDiagnostics, type Diagnostic, type DiagnosticCode } from "../common/diagnostics";
import { Document } from "../common/document";
import { readText } from "../common/files";
import { isArray, isObject, type JsonObject } from "../common/json";
import { LIMITS } from "../common/limits";
import { suggest } from "../common/suggest";
import { quote } from "../common/text";
import { definedTools } from "../engine";
import { PlanMaker } from "../plan/make-plan";
import { isSound } from "../policy/conditions";
import { inspectPolicy, loadPolicy } from "../policy/load";
import type { Layer, Policy, Rule, Shadow } from "../policy/model";
import { Sources } from "../policy/sources";
import { releaseOf } from "../policy/store";
import { diagnoseToggles, salvageDenies } from "../policy/toggles";
import { KillSwitch } from "../specs/kill-switch";
import { aliasesOf, KnownNames, type Named } from "../specs/spellings";
import { takenUnnamed, unmatchedNames } from "./name-checks";
import { whyNeverFires } from "./never-fires";

export interface CheckOptions {
  /** Toggles files. */
  readonly toggles?: readonly string[];
  /** A step with the catalogs that names and globs should match. */
  readonly catalogs?: JsonObject;
}

function warning({ place }: Rule, code: DiagnosticCode, message: string): Diagnostic {
  return place.document.diagnose({ code, path: [...place.path, "conditions"], atKey: true, message }, "warning");
}

async function lintRule(rule: Rule, policy: Policy): Promise<Diagnostic[]> {
  const why = await whyNeverFires(rule, policy);
  if (why) return [warning(rule, "never_fires", `The rule ${quote(rule.name)} can never fire: ${why}.`)];
  const { events } = policy.phases.find(({ name }) => name === rule.phase)!;
  const isOwnDeny = rule.event.type === "deny" && events.includes("deny") && !rule.place.layer.shipped;
  const taken = isOwnDeny ? await takenUnnamed(rule, policy) : [];
  if (taken.length === 0) return [];
  const advice =
    'Add { "fact": "tool.generated", "operator": "equal", "value": false }, or name them if that is meant.';
  return [
    warning(
      rule,
      "broad_deny",
      `The rule ${quote(rule.name)} also denies ${taken.join(", ")}, which the model needs to reach other tools. ${advice}`,
    ),
  ];
}

/** A rule file that its pack does not list has no effect, and nothing else would say so. */
function unlistedFiles({ path, documents, isPack }: Layer): Diagnostic[] {
  const listed = documents.map(({ file }) => basename(file));
  const holdsRules = (name: string): boolean => {
    try {
      const { value } = new Document(name, readText(join(path, name), LIMITS.policyFileBytes));
      return isObject(value) && isArray(value.rules);
    } catch {
      return false;
    }
  };
  return (isPack ? readdirSync(path) : [])
    .filter((name) => name.endsWith(".json") && !listed.includes(name) && holdsRules(name))
    .map((name) =>
      documents[0]!.diagnose(
        {
          code: "unlisted_file",
          path: ["files"],
          message: `${quote(name)} holds rules, but "files" does not list it, so they do not apply.`,
        },
        "warning",
      ),
    );
}

function shadowWarning({ kind, name, place }: Shadow): Diagnostic {
  const message = `A shipped pack now has a ${kind} ${quote(name)} too. Yours stays your own, and the pack goes on using its own. Rename yours to reach the pack's.`;
  return place.document.diagnose({ code: "shadowed_name", path: place.path, atKey: true, message }, "warning");
}

/** Names come from the shipped layers alone, since an author's rules may need facts that no catalog has. */
async function toolsOf(catalogs: JsonObject, policy: Policy): Promise<Named[]> {
  const shipped = loadPolicy(policy.layers.filter((layer) => layer.shipped).map((layer) => layer.path));
  const plan = await new PlanMaker().make(releaseOf(shipped, []), {
    ...catalogs,
    model: { supports_search_tool: true },
  });
  return [...plan.result.tools, ...definedTools(policy)];
}

function unmatchedDenies(document: Document, tools: readonly Named[], { prefixes }: Policy): Diagnostic[] {
  const names = tools.flatMap(aliasesOf);
  const entries = salvageDenies(document.value);
  const killSwitch = new KillSwitch(entries);
  const used = new Set(tools.flatMap((tool) => killSwitch.entriesFor(new KnownNames(tool, prefixes))));
  return entries.flatMap((glob, index) => {
    if (used.has(glob)) return [];
    const message = `${quote(glob)} matches no tool in the packs or the given catalogs.`;
    return [
      document.diagnose(
        { code: "matches_nothing", path: ["deny", index], message, suggestion: suggest(glob, names) },
        "warning",
      ),
    ];
  });
}

/** Everything that is wrong with a stack, or looks it. The errors are those that loading gives. */
export async function check(
  stack: readonly string[],
  options: CheckOptions = {},
): Promise<{ policy: Policy; diagnostics: Diagnostic[] }> {
  const { policy, diagnostics: errors } = inspectPolicy(stack);
  const toggles = (options.toggles ?? []).map((file) => new Sources().read(file, file));
  const diagnostics = [
    ...errors,
    ...toggles.flatMap((document) => diagnoseToggles(document, errors.length === 0 ? policy : undefined)),
  ];

  const own = policy.layers.filter((layer) => !layer.shipped);
  const tools = options.catalogs && (await toolsOf(options.catalogs, policy));
  for (const rule of policy.rules.values()) {
    if (rule.place.layer.shipped && own.length > 0) continue;
    if (isSound(rule.condition)) diagnostics.push(...(await lintRule(rule, policy)));
    if (tools) diagnostics.push(...unmatchedNames(rule, tools));
  }
  diagnostics.push(
    ...own.flatMap(unlistedFiles),
    ...policy.shadows.map(shadowWarning),
    ...(tools ? toggles.flatMap((document) => unmatchedDenies(document, tools, policy)) : []),
  );
  return { policy, diagnostics: sortDiagnostics(diagnostics) };
}
