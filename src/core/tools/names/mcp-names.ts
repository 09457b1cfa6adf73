// Gives MCP tools the names that Codex gives them. The tool `get-issue` of the server `github` becomes `get_issue` in
// the namespace `mcp__github`. A name that collides with another, or is too long, gets a hash suffix.
import { getOrInsert } from "../../../util/caches";
import { digest } from "../../../util/hash";
import { compareUtf8 } from "../../../util/text";

/** The length of a hash suffix: `_` and twelve hex digits. */
export const HASH_LENGTH = 13;

export function hashSuffix(input: string): string {
  return `_${digest(input, HASH_LENGTH - 1, "sha1")}`;
}

/** One app behind an MCP server that serves the tools of many apps. */
export interface Connector {
  id: string;
  name: string;
}

/** The connector for a tool of such a server that does not say which app it belongs to. */
export const NO_APP: Connector = Object.freeze({ id: "", name: "" });

/** The name that a tool gets unless it collides with another name or is too long. */
export interface ProposedMcpName {
  /** Unique for each server and connector, even if their sanitised namespaces are equal. */
  readonly namespaceId: string;
  /** Unique for each tool. Tools are sorted by this id. */
  readonly toolId: string;
  readonly namespace: string;
  readonly name: string;
}

export interface McpName {
  readonly namespace: string;
  readonly name: string;
}

export const sanitiseMcpName = (text: string): string => text.replace(/[^A-Za-z0-9_]/gu, "_") || "_";

function slug(text: string): string {
  const plain = text.replace(/[^A-Za-z0-9]/gu, "_").toLowerCase();
  return plain.replace(/^_+/, "").replace(/(?<!_)_+$/, "") || "app";
}

/** The namespace and name of an app's tool. The app's name moves from the tool's name into the namespace. */
function connectorBases(server: string, rawName: string, connector: Connector): [string, string] {
  const name = slug(rawName);
  const prefix = [connector.name, connector.id]
    .filter((text) => text !== "")
    .map(slug)
    .find((start) => name.startsWith(start) && name !== start);
  return [connector.name ? `${server}__${slug(connector.name)}` : server, name.slice(prefix?.length ?? 0)];
}

export function proposeMcpName(
  server: string,
  rawName: string,
  prefix: string,
  connector?: Connector,
): ProposedMcpName {
  const [baseNamespace, baseName] = connector ? connectorBases(server, rawName, connector) : [server, rawName];
  const namespaceId = [server, baseNamespace, connector?.id ?? ""].join("\0");
  const namespace = sanitiseMcpName(baseNamespace);
  return {
    namespaceId,
    toolId: [namespaceId, baseName, rawName].join("\0"),
    namespace: namespace.startsWith(prefix) ? namespace : prefix + namespace,
    name: sanitiseMcpName(baseName),
  };
}

/** The text that is hashed for a tool whose name is too long or collides. Each attempt gives a different hash. */
export function mcpHashInput(toolId: string, attempt: number): string {
  return attempt ? `${toolId}\0${attempt}` : toolId;
}

export function compareProposedNames(a: ProposedMcpName, b: ProposedMcpName): number {
  return compareUtf8(a.toolId, b.toolId);
}

/** Each tool's namespace. A namespace that several servers or connectors would share gets a hash suffix for each. */
function distinctNamespaces(proposals: readonly ProposedMcpName[]): string[] {
  const owners = new Map<string, string>();
  const shared = new Set<string>();
  for (const { namespace, namespaceId } of proposals) {
    if ((owners.get(namespace) ?? namespaceId) !== namespaceId) shared.add(namespace);
    owners.set(namespace, namespaceId);
  }
  const distinct = ({ namespace, namespaceId }: ProposedMcpName): string => {
    if (!shared.has(namespace)) return namespace;
    const hash = hashSuffix(namespaceId);
    return namespace.endsWith("__") ? `${namespace.slice(0, -2)}${hash}__` : namespace + hash;
  };
  const byId = new Map<string, string>();
  return proposals.map((proposal) => getOrInsert(byId, proposal.namespaceId, () => distinct(proposal)));
}

function shorten({ namespace, name }: McpName, hash: string, capacity: number): McpName {
  const nameCapacity = capacity - namespace.length;
  return nameCapacity >= HASH_LENGTH
    ? { namespace, name: name.slice(0, nameCapacity - HASH_LENGTH) + hash }
    : { namespace: namespace.slice(0, capacity - HASH_LENGTH), name: hash };
}

/**
 * Gives every tool a unique name of at most `maxLength` characters, counting its namespace and a two-character
 * separator. `proposals` must be sorted and free of duplicates. The result is in the same order.
 */
export function assignMcpNames(proposals: readonly ProposedMcpName[], maxLength: number): McpName[] {
  const capacity = maxLength - 2;
  const namespaces = distinctNamespaces(proposals);
  const uses = new Map<string, number>();
  const ids = proposals.map(({ name }, index) => `${namespaces[index]}.${name}`);
  for (const id of ids) uses.set(id, (uses.get(id) ?? 0) + 1);

  const taken = new Set<string>();
  return proposals.map(({ name, toolId }, index) => {
    const wanted = {
      namespace: namespaces[index]!,
      name: uses.get(ids[index]!)! > 1 ? name + hashSuffix(toolId) : name,
    };
    let result = wanted;
    let joined = result.namespace + result.name;
    for (let attempt = 0; joined.length > capacity || taken.has(joined); attempt++) {
      result = shorten(wanted, hashSuffix(mcpHashInput(toolId, attempt)), capacity);
      joined = result.namespace + result.name;
    }
    taken.add(joined);
    return result;
  });
}
