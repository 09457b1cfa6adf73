// Renames parameters whose names a provider rejects: `page[size]` is sent as `page_size`. The authorizer restores the
// original names in each call.
import { digest } from "../../../util/hash";
import { isObject, withoutKeys, type JsonObject } from "../../../util/json";
import { quote } from "../../../util/text";
import { propertiesOf } from "./parameters";

/** The parameter names that a provider accepts: `any`, `plain` (letters, digits, `_`, `.`, `-`) or `identifier`. */
export const PARAMETER_NAME_KINDS = ["any", "plain", "identifier"] as const;
export type ParameterNameKind = (typeof PARAMETER_NAME_KINDS)[number];

const MAX_REPORTED = 10;
const VALID: Record<ParameterNameKind, RegExp> = {
  any: /^/,
  plain: /^[\w.-]{1,64}$/,
  identifier: /^[A-Za-z_]\w{0,63}$/,
};

/** Keywords that depend on parameter names and cannot be rewritten for new names, so they are removed. */
const NAME_KEYWORDS = ["if", "then", "else", "dependentSchemas", "propertyNames"];
/** Keywords that are removed as well if the root has `patternProperties`. */
const PATTERN_KEYWORDS = ["patternProperties", "additionalProperties", "unevaluatedProperties"];

/** Maps the name that the model sees to the parameter's original name. */
export type ParameterRenames = ReadonlyMap<string, string>;

/** Picks a valid name for each rejected name. A name that would collide, ignoring letter case, gets a hash suffix. */
function newNames(rejected: readonly string[], all: readonly string[]): Map<string, string> {
  const preferredNames = rejected.map((name) =>
    name
      .replace(/\W+/g, "_")
      .replace(/(?<=.)_$/, "")
      .replace(/^(?=\d|$)/, "_"),
  );
  const uses = new Map<string, number>();
  for (const name of [...all, ...preferredNames, "__proto__"].map((each) => each.toLowerCase()))
    uses.set(name, (uses.get(name) ?? 0) + 1);
  return new Map(
    rejected.map((name, index) => {
      const preferred = preferredNames[index]!;
      const isFree = preferred.length <= 64 && uses.get(preferred.toLowerCase()) === 1;
      return [name, isFree ? preferred : `${preferred.slice(0, 51)}_${digest(name, 12)}`];
    }),
  );
}

/** Renames the top-level parameters whose names the provider rejects, and notes each change in `repairs`. */
export function renameParameters(
  root: JsonObject,
  accepted: ParameterNameKind,
  repairs: Set<string>,
): { schema: JsonObject; renames: ParameterRenames | undefined } {
  const { required = [], dependentRequired } = root as { required?: string[]; dependentRequired?: JsonObject };
  const names = accepted === "any" ? [] : [...new Set([...Object.keys(propertiesOf(root)), ...required])];
  const rejected = names.filter((name) => !VALID[accepted].test(name));
  if (rejected.length === 0) return { schema: root, renames: undefined };

  const renamed = newNames(rejected, names);
  const rename = (name: string): string => renamed.get(name) ?? name;
  const renameKeys = (table: JsonObject, change = (value: unknown): unknown => value): JsonObject =>
    Object.fromEntries(Object.entries(table).map(([name, value]) => [rename(name), change(value)]));
  const removed = [...NAME_KEYWORDS, ...("patternProperties" in root ? PATTERN_KEYWORDS : [])].filter(
    (keyword) => keyword in root,
  );
  for (const [name, next] of [...renamed].slice(0, MAX_REPORTED))
    repairs.add(`renamed the parameter ${quote(name)} to ${quote(next)}`);
  if (renamed.size > MAX_REPORTED) repairs.add(`renamed ${renamed.size - MAX_REPORTED} more`);
  for (const keyword of removed) repairs.add(`removed the root ${quote(keyword)}, which refers to the old names`);
  return {
    schema: {
      ...withoutKeys(root, removed),
      properties: renameKeys(propertiesOf(root)),
      ...("required" in root && { required: required.map(rename) }),
      ...(isObject(dependentRequired) && {
        dependentRequired: renameKeys(dependentRequired, (needs) => (needs as string[]).map(rename)),
      }),
    },
    renames: new Map([...renamed].map(([name, next]) => [next, name])),
  };
}
