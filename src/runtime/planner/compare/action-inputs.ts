// Which of a call's arguments each key of its action depends on.
import { PARAMETER_ROLES, type ActionDefinition, type ActionKey } from "../../../core/actions/types";
import type { ParameterRole } from "../../../core/actions/types";
import { toArray } from "../../../util/json";

/** The roles that can give each key a value. */
const SOURCES: Readonly<Record<ActionKey, readonly ParameterRole[]>> = {
  kind: [],
  command: ["script"],
  paths: PARAMETER_ROLES,
  writes: ["script", "writes", "patch"],
  deletes: ["script", "writes", "patch"],
  hosts: ["script", "urls"],
};

/** True if the key has the same value in every call of a tool with this definition. */
export const isFixed = (key: ActionKey, definition: ActionDefinition): boolean =>
  SOURCES[key].every((role) => toArray(definition[role]).length === 0);

/** Two definitions with the same text give the same action for the same arguments. */
export function definitionText(definition: ActionDefinition): string {
  const roles = PARAMETER_ROLES.map((role) => toArray(definition[role]));
  return JSON.stringify([definition.kind, definition.interpreter, roles]);
}
