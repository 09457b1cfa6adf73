// The spellings of a tool are all the names that may refer to it, such as `github/get_issue`, `mcp__github.get_issue`
// and `mcp__github__get_issue`. The call gate, the kill switch and locks all match names through this module.
import uniqBy from "lodash/uniqBy";
import { canonicalNames, PLAIN_NAMESPACE, type CanonicalNames } from "./canonical-names";
import { mcpHashInput, hashSuffix, proposeMcpName, NO_APP, type Connector, type ProposedMcpName } from "./mcp-names";
import { normaliseGlobSeparators, normaliseSeparators } from "./separators";
import { withValidStart, collisionHashInput, flatName, sanitiseWireName, type WireName } from "./wire-names";

/** A tool's names at its source. They are the same in every plan. */
export interface SourceNames {
  readonly source: string;
  readonly key: string;
  readonly server: string;
  readonly rawName: string;
  /** The app that the tool claims to belong to. */
  readonly app: Connector | undefined;
  /** For a tool that a pack defines, its name in the pack. A step may move the tool to another namespace. */
  readonly declared: CanonicalNames | undefined;
}

/** A tool's names in one plan. */
export interface ToolNames extends CanonicalNames, SourceNames {
  /** True if the tool was offered inside a namespace. */
  readonly namespaced: boolean;
  /** The name with the usual prefix and no hash suffix. Undefined if that is the tool's name anyway. */
  readonly unhashed: CanonicalNames | undefined;
}

export interface NamedTool {
  readonly names: ToolNames;
  readonly wire: WireName;
}

/** @param offeredNamespace Empty if the tool has no namespace. */
export function toolNames(
  { source, key, server, rawName, app, declared }: SourceNames,
  offeredNamespace: string,
  name: string,
  unhashed?: CanonicalNames,
): ToolNames {
  const { namespace, id, codeName, identifier } = canonicalNames(offeredNamespace || PLAIN_NAMESPACE, name);
  const namespaced = offeredNamespace !== "";
  return Object.freeze({
    namespace,
    name,
    id,
    codeName,
    identifier,
    source,
    key,
    server,
    rawName,
    app,
    declared,
    namespaced,
    unhashed,
  });
}

/** `namespace.name`, or just the name if the tool has no namespace. */
export function qualifiedName(namespace: string | null | undefined, name: string): string {
  return namespace && namespace !== PLAIN_NAMESPACE ? `${namespace}.${name}` : name;
}

/** The tool's qualified name in the request. */
export const qualifiedWireName = ({ wire }: NamedTool): string => qualifiedName(wire.namespace, wire.name);

/** The names that this plan shows for the tool. */
export function aliasesOf({ names, wire }: NamedTool): string[] {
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

const SEPARATORS = [".", "__", "_", "/", ":"];

function joinedNames(owner: string, names: readonly string[], separators = SEPARATORS): string[] {
  return separators.flatMap((separator) => names.map((name) => owner + separator + name));
}

/**
 * True for a name with a call prefix. Models put `functions.` before a wire name, and `tools.` before an identifier.
 */
export const hasCallPrefix = (name: string): boolean => /^(functions|tools)\.[^*?]/.test(name);

export interface Spellings {
  readonly plain: readonly string[];
  /** The spellings that start with `functions.` or `tools.`. Every tool has these, whatever its namespace. */
  readonly prefixed: readonly string[];
}

/** The names that a call may use for the tool: its aliases, and its owner and name joined by each separator. */
export function spellingsOf(tool: NamedTool): Spellings {
  const { namespace, name, server, rawName, identifier } = tool.names;
  return {
    plain: [
      ...aliasesOf(tool),
      ...[namespace, ...(server ? [server] : [])].flatMap((owner) => joinedNames(owner, [name, rawName])),
    ],
    prefixed: [`${PLAIN_NAMESPACE}.${qualifiedWireName(tool)}`, `tools.${identifier}`],
  };
}

/** The two names that an MCP tool may get: on an ordinary server, and on a server of apps. */
function proposedNamesOf({ source, server, rawName, app }: SourceNames, prefix: string): ProposedMcpName[] {
  if (source !== "mcp") return [];
  return [proposeMcpName(server, rawName, prefix), proposeMcpName(server, rawName, prefix, app ?? NO_APP)];
}

/** The names that the tool could have under another step or policy, without hash suffixes. */
function namesInOtherPlans(tool: ToolNames, prefixes: readonly string[]): CanonicalNames[] {
  const mcpNames =
    tool.source !== "mcp"
      ? []
      : prefixes.flatMap((prefix) => [
          ...proposedNamesOf(tool, prefix),
          { namespace: prefix + tool.server, name: tool.rawName },
        ]);
  const all = [
    tool.unhashed ?? [],
    tool.declared ?? [],
    mcpNames.map(({ namespace, name }) => canonicalNames(namespace, name)),
  ].flat();
  return uniqBy(all, "id").filter(({ id }) => id !== tool.id);
}

/** The tool's spellings in this plan, and its unhashed spellings in any other plan on any API. */
function spellingsAnywhere(
  tool: NamedTool,
  namings: readonly CanonicalNames[],
  prefixes: readonly string[],
): Spellings {
  const here = spellingsOf(tool);
  const [plain, prefixed] = [new Set(here.plain), new Set(here.prefixed)];
  const { server, rawName } = tool.names;
  for (const { namespace, name, id, codeName, identifier } of namings) {
    const flat = sanitiseWireName(flatName({ namespace, name }));
    const onWire = [flat, withValidStart(flat), qualifiedName(namespace, sanitiseWireName(name))];
    // Without a prefix, `namespace/name` may be the key of a tool on another server with a colliding name.
    const separators = prefixes.some((prefix) => prefix !== "" && namespace.startsWith(prefix))
      ? SEPARATORS
      : SEPARATORS.filter((separator) => separator !== "/");
    const parts = [
      ...joinedNames(namespace, [name, rawName], separators),
      ...(server ? joinedNames(server, [name]) : []),
    ];
    for (const each of [id, name, sanitiseWireName(name), codeName, identifier, ...onWire, ...parts]) plain.add(each);
    for (const each of onWire) prefixed.add(`${PLAIN_NAMESPACE}.${each}`);
    prefixed.add(`tools.${identifier}`);
  }
  return { plain: [...plain], prefixed: [...prefixed] };
}

export interface NameHashes {
  /** A name that contains one of these hashes refers to this tool, however the name was shortened. */
  readonly ofTool: readonly string[];
  readonly ofNamespace: readonly string[];
}

/** The hash suffixes that any plan may put into the tool's name. */
function hashesOf(tool: NamedTool, namings: readonly CanonicalNames[]): NameHashes {
  const [proposals, attempts] = [proposedNamesOf(tool.names, ""), [0, 1]];
  const hashes = (inputs: readonly string[]): string[] => [...new Set(inputs)].map(hashSuffix);
  return {
    ofTool: hashes([
      ...proposals.flatMap((proposal) => attempts.map((attempt) => mcpHashInput(proposal.toolId, attempt))),
      ...namings.flatMap((names) => [names.id, ...attempts.map((attempt) => collisionHashInput(names, attempt))]),
    ]),
    ofNamespace: hashes([
      ...proposals.map(({ namespaceId }) => namespaceId),
      ...namings.map(({ namespace }) => namespace),
    ]),
  };
}

const HASH = /_[0-9a-f]{12}/g;

export const hashesIn = (name: string): string[] => name.match(HASH) ?? [];
export const withoutHashes = (name: string): string => name.replace(HASH, "");

/** Every name that a tool could have in any plan. Each list is computed on first use. */
export class PossibleNames {
  readonly inOtherPlans: readonly CanonicalNames[];
  #spellings: Spellings | undefined;
  #normalisedNames: readonly string[] | undefined;
  #forGlobs: Spellings | undefined;
  #hashes: NameHashes | undefined;

  /** @param prefixes The prefixes that MCP namespaces may get, such as `mcp__`. */
  constructor(
    readonly tool: NamedTool,
    private readonly prefixes: readonly string[],
  ) {
    this.inOtherPlans = namesInOtherPlans(tool.names, prefixes);
  }

  get spellings(): Spellings {
    return (this.#spellings ??= spellingsAnywhere(this.tool, [this.tool.names, ...this.inOtherPlans], this.prefixes));
  }

  get normalisedNames(): readonly string[] {
    const { plain, prefixed } = this.spellings;
    return (this.#normalisedNames ??= [...new Set([...plain, ...prefixed].map(normaliseSeparators))]);
  }

  get spellingsForGlobs(): Spellings {
    const normalised = (names: readonly string[]): string[] => [...new Set(names.map(normaliseGlobSeparators))];
    return (this.#forGlobs ??= {
      plain: normalised(this.spellings.plain),
      prefixed: normalised(this.spellings.prefixed),
    });
  }

  get hashes(): NameHashes {
    return (this.#hashes ??= hashesOf(this.tool, [this.tool.names, ...this.inOtherPlans]));
  }
}
