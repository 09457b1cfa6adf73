// Finds specplan's entries among a client's hooks. All clients use the shape `hooks.EVENT[].hooks[]`.
import { isArray, isObject, type JsonObject } from "../../../util/json";
import type { ClientName } from "../reply";
import { readCommand, type HookCommand } from "./command";

export interface HookEntry {
  readonly event: string;
  readonly groupIndex: number;
  readonly index: number;
  readonly group: JsonObject;
  readonly handler: JsonObject;
  readonly command: HookCommand;
}

const objectsIn = (list: unknown): [number, JsonObject][] =>
  isArray(list) ? [...list.entries()].filter((entry): entry is [number, JsonObject] => isObject(entry[1])) : [];

export function findEntries(client: ClientName, { hooks }: JsonObject): HookEntry[] {
  return Object.entries(isObject(hooks) ? hooks : {}).flatMap(([event, groups]) =>
    objectsIn(groups).flatMap(([groupIndex, group]) =>
      objectsIn(group.hooks).flatMap(([index, handler]) => {
        const command = readCommand(client, handler.command);
        return command ? [{ event, groupIndex, index, group, handler, command }] : [];
      }),
    ),
  );
}

export const hasNoMatcher = ({ group }: HookEntry): boolean => !group.matcher || group.matcher === "*";
