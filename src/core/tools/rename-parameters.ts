// Renames parameters whose names a provider rejects: `page[size]` is sent as `page_size`. The authorizer restores the
// original names in each call.
import { digest } from "../../util/hash";
import { isObject, withoutKeys, type JsonObject } from "../../util/json";
import { quote } from "../../util/text";
import { propertiesOf } from "./parameters";

/** The parameter names that a provider accepts: `any`, `plain` (letters, digits, `_`, `.`, `-`) or `identifier`. */
export const NAME_KINDS = ["any", "plain", "identifier"] as const;
export type NameKind = (typeof NAME_KINDS)[number];

const MOST_REPORTED = 10;
const VALID: Record<NameKind, RegExp> = { any: /^/, plain: /^[\w.-]{1,64}$/, identifier: /^[A-Za-z_]\w{0,63}$/ };

/** Keywords that depend on parameter names and cannot be rewritten for new names, so they are removed. */
const BY_NAME = ["if", "then", "else", "dependentSchemas", "propertyNames"];
/** Keywords that are removed as well if the root has `patternProperties`. */
const BY_PATTERN = ["patternProperties", "additionalProperties", "unevaluatedProperties"];

/** Maps the name that the model sees to the parameter's original name. */
export type Renames = ReadonlyMap<string, string>;

/** Picks a valid name for each rejected name. A name that would collide, ignoring letter case, gets a hash suffix. */
function newNames(rejected: readonly string[], all: readonly string[]): Map<string, string> {
  const wishes = rejected.map((name) =>
    name
      .replace(/\W+/g, "_")
      .replace(/(?<=.)_$/, "")
      .replace(/^(?=\d|$)/, "_"),
  );
  const uses = new Map<string, number>();
  for (const name of [...all, ...wishes, "__proto__"].map((each) => each.toLowerCase()))
    uses.set(name, (uses.get(name) ?? 0) + 1);
  return new Map(
    rejected.map((name, index) => {
      const wish = wishes[index]!;
      const isFree = wish.length <= 64 && uses.get(wish.toLowerCase()) === 1;
      return [name, isFree ? wish : `${wish.slice(0, 51)}_${digest(name, 12)}`];
    }),
  );
}

/** Renames the top-level parameters whose names the provider rejects, and notes each change in `repairs`. */
export function renameParameters(
  root: JsonObject,
  takes: NameKind,
  repairs: Set<string>,
): { schema: JsonObject; renames: Renames | undefined } {
  const { required = [], dependentRequired } = root as { required?: string[]; dependentRequired?: JsonObject };
  const names = takes === "any" ? [] : [...new Set([...Object.keys(propertiesOf(root)), ...required])];
  const rejected = names.filter((name) => !VALID[takes].test(name));
  if (rejected.length === 0) return { schema: root, renames: undefined };

  const shown = newNames(rejected, names);
  const rename = (name: string): string => shown.get(name) ?? name;
  const renameKeys = (table: JsonObject, change = (value: unknown): unknown => value): JsonObject =>
    Object.fromEntries(Object.entries(table).map(([name, value]) => [rename(name), change(value)]));
  const lost = [...BY_NAME, ...("patternProperties" in root ? BY_PATTERN : [])].filter((keyword) => keyword in root);
  for (const [name, next] of [...shown].slice(0, MOST_REPORTED))
    repairs.add(`renamed the parameter ${quote(name)} to ${quote(next)}`);
  if (shown.size > MOST_REPORTED) repairs.add(`renamed ${shown.size - MOST_REPORTED} more`);
  for (const keyword of lost) repairs.add(`removed the root ${quote(keyword)}, which goes by the old names`);
  return {
    schema: {
      ...withoutKeys(root, lost),
      properties: renameKeys(propertiesOf(root)),
      ...("required" in root && { required: required.map(rename) }),
      ...(isObject(dependentRequired) && {
        dependentRequired: renameKeys(dependentRequired, (needs) => (needs as string[]).map(rename)),
      }),
    },
    renames: new Map([...shown].map(([name, next]) => [next, name])),
  };
}
