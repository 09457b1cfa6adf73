import { PARAMETER_ROLES, type ActionDefinition } from "../../../core/actions/types";
import { toArray } from "../../../util/json";

/** Two definitions with the same text give the same action for the same arguments. */
export function definitionText(definition: ActionDefinition): string {
  const roles = PARAMETER_ROLES.map((role) => toArray(definition[role]));
  return JSON.stringify([definition.kind, definition.interpreter, roles]);
}
