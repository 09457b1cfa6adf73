import { PLAIN_NAMESPACE, namesOf, type Names } from "./names";
import type { WireName } from "./wire-names";

/** What a tool is called at its source, whatever the plan. */
export interface SourceNames {
  readonly key: string;
  readonly server: string;
  readonly rawName: string;
}

/** A tool's names in one plan. */
export interface ToolNames extends Names, SourceNames {
  /** It was offered inside a namespace. */
  readonly namespaced: boolean;
  /** With the usual prefix and no hash, if that is another name. */
  readonly unhashed: Names | undefined;
}

/** @param namespace Empty for a plain tool. */
export function toolNames(
  { key, server, rawName }: SourceNames,
  namespace: string,
  name: string,
  unhashed?: Names,
): ToolNames {
  const { id, codeName, identifier } = namesOf(namespace || PLAIN_NAMESPACE, name);
  const namespaced = namespace !== "";
  return Object.freeze({
    namespace: namespace || PLAIN_NAMESPACE,
    name,
    id,
    codeName,
    identifier,
    key,
    server,
    rawName,
    namespaced,
    unhashed,
  });
}

export interface Named {
  readonly names: ToolNames;
  readonly wire: WireName;
}

/** A call's namespace and name as one word. */
export function spelt(namespace: string | null | undefined, name: string): string {
  return namespace && namespace !== PLAIN_NAMESPACE ? `${namespace}.${name}` : name;
}

/** The names that a plan shows for the tool. */
export function aliasesOf({ names, wire }: Named): string[] {
  const { key, id, name, rawName, codeName, identifier, unhashed } = names;
  const onWire = [wire.name, ...(wire.namespace === undefined ? [] : [`${wire.namespace}.${wire.name}`])];
  return [
    ...new Set([
      key,
      id,
      name,
      rawName,
      codeName,
      identifier,
      ...onWire,
      ...(unhashed ? [unhashed.id, unhashed.codeName] : []),
    ]),
  ];
}

const MARKS = [".", "__", "_", "/", ":"];

/** Its aliases, and the ways in which models and people join the parts of its name. */
export function spellingsOf(tool: Named): string[] {
  const { namespace, name, server, rawName, identifier } = tool.names;
  const joined = [namespace, ...(server ? [server] : [])].flatMap((owner) =>
    MARKS.flatMap((mark) => [owner + mark + name, owner + mark + rawName]),
  );
  const prefixed = [`${PLAIN_NAMESPACE}.${spelt(tool.wire.namespace, tool.wire.name)}`, `tools.${identifier}`];
  return [...new Set([...aliasesOf(tool), ...joined, ...prefixed])];
}
