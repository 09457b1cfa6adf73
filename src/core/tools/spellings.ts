// All the names that a tool goes by, for the call gate, the kill switch and locks alike.
import uniqBy from "lodash/uniqBy";
import { hashedIdentity, hashSuffix, nameSeed, NO_APP, type Connector, type NameSeed } from "./mcp-names";
import { namesOf, PLAIN_NAMESPACE, type Names } from "./names";
import { forGlobs, loosely } from "./separators";
import { asIdentifier, contestedIdentity, flatName, sanitise, type WireName } from "./wire-names";

/** What a tool is called at its source, whatever the plan. */
export interface SourceNames {
  readonly source: string;
  readonly key: string;
  readonly server: string;
  readonly rawName: string;
  /** The app that it belongs to, or says that it does. */
  readonly app: Connector | undefined;
  /** For a tool that a pack defines. A step may move it to another namespace. */
  readonly declared: Names | undefined;
}

/** A tool's names in one plan. */
export interface ToolNames extends Names, SourceNames {
  /** It was offered inside a namespace. */
  readonly namespaced: boolean;
  /** With the usual prefix and no hash, if that is another name. */
  readonly unhashed: Names | undefined;
}

export interface Named {
  readonly names: ToolNames;
  readonly wire: WireName;
}

/** @param given Empty for a plain tool. */
export function toolNames(
  { source, key, server, rawName, app, declared }: SourceNames,
  given: string,
  name: string,
  unhashed?: Names,
): ToolNames {
  const { namespace, id, codeName, identifier } = namesOf(given || PLAIN_NAMESPACE, name);
  const namespaced = given !== "";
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

/** A call's namespace and name as one word. */
export function spelt(namespace: string | null | undefined, name: string): string {
  return namespace && namespace !== PLAIN_NAMESPACE ? `${namespace}.${name}` : name;
}

export const speltOnWire = ({ wire }: Named): string => spelt(wire.namespace, wire.name);

/** The names that this plan shows for the tool. */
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

function joined(owner: string, names: readonly string[], marks = MARKS): string[] {
  return marks.flatMap((mark) => names.map((name) => owner + mark + name));
}

/** Models put `functions.` before a wire name, and `tools.` before an identifier. */
export const hasCallHead = (name: string): boolean => /^(functions|tools)\.[^*?]/.test(name);

export interface Spellings {
  readonly plain: readonly string[];
  /** Those with a head that every tool can have. */
  readonly headed: readonly string[];
}

/** What a call may name the tool by: its aliases, and the ways in which the parts of its name get joined. */
export function spellingsOf(tool: Named): Spellings {
  const { namespace, name, server, rawName, identifier } = tool.names;
  return {
    plain: [
      ...aliasesOf(tool),
      ...[namespace, ...(server ? [server] : [])].flatMap((owner) => joined(owner, [name, rawName])),
    ],
    headed: [`${PLAIN_NAMESPACE}.${speltOnWire(tool)}`, `tools.${identifier}`],
  };
}

/** As on an ordinary server, and as on the one that fronts apps. */
function seedsOf({ source, server, rawName, app }: SourceNames, prefix: string): NameSeed[] {
  if (source !== "mcp") return [];
  return [nameSeed(server, rawName, prefix), nameSeed(server, rawName, prefix, app ?? NO_APP)];
}

/** The names that another step or stack gives the tool, before any hash. */
function namesElsewhere(tool: ToolNames, prefixes: readonly string[]): Names[] {
  const given =
    tool.source !== "mcp"
      ? []
      : prefixes.flatMap((prefix) => [
          ...seedsOf(tool, prefix),
          { namespace: prefix + tool.server, name: tool.rawName },
        ]);
  const all = [
    tool.unhashed ?? [],
    tool.declared ?? [],
    given.map(({ namespace, name }) => namesOf(namespace, name)),
  ].flat();
  return uniqBy(all, "id").filter(({ id }) => id !== tool.id);
}

/** Its spellings in this plan, and those without a hash in any other, on any API. */
function spellingsAnywhere(tool: Named, namings: readonly Names[], prefixes: readonly string[]): Spellings {
  const here = spellingsOf(tool);
  const [plain, headed] = [new Set(here.plain), new Set(here.headed)];
  const { server, rawName } = tool.names;
  for (const { namespace, name, id, codeName, identifier } of namings) {
    const flat = sanitise(flatName({ namespace, name }));
    const onWire = [flat, asIdentifier(flat), spelt(namespace, sanitise(name))];
    // Without a prefix, namespace/name may be the key of a namesake server's tool.
    const marks = prefixes.some((prefix) => prefix !== "" && namespace.startsWith(prefix))
      ? MARKS
      : MARKS.filter((mark) => mark !== "/");
    const parts = [...joined(namespace, [name, rawName], marks), ...(server ? joined(server, [name]) : [])];
    for (const each of [id, name, sanitise(name), codeName, identifier, ...onWire, ...parts]) plain.add(each);
    for (const each of onWire) headed.add(`${PLAIN_NAMESPACE}.${each}`);
    headed.add(`tools.${identifier}`);
  }
  return { plain: [...plain], headed: [...headed] };
}

export interface Hashes {
  /** A name that holds one of these is this tool's, however it was cut. */
  readonly ofTool: readonly string[];
  readonly ofNamespace: readonly string[];
}

/** The hashes that any plan may put into the tool's name. */
function hashesOf(tool: Named, namings: readonly Names[]): Hashes {
  const [seeds, attempts] = [seedsOf(tool.names, ""), [0, 1]];
  const hashes = (identities: readonly string[]): string[] => [...new Set(identities)].map(hashSuffix);
  return {
    ofTool: hashes([
      ...seeds.flatMap((seed) => attempts.map((attempt) => hashedIdentity(seed.toolId, attempt))),
      ...namings.flatMap((names) => [names.id, ...attempts.map((attempt) => contestedIdentity(names, attempt))]),
    ]),
    ofNamespace: hashes([...seeds.map(({ namespaceId }) => namespaceId), ...namings.map(({ namespace }) => namespace)]),
  };
}

const HASH = /_[0-9a-f]{12}/g;

export const hashesIn = (name: string): string[] => name.match(HASH) ?? [];
export const withoutHashes = (name: string): string => name.replace(HASH, "");

/** A tool with all that any plan may call it. */
export class KnownNames {
  readonly elsewhere: readonly Names[];
  #spellings: Spellings | undefined;
  #looseNames: readonly string[] | undefined;
  #forGlobs: Spellings | undefined;
  #hashes: Hashes | undefined;

  /** @param prefixes Those that MCP namespaces may get. */
  constructor(
    readonly tool: Named,
    private readonly prefixes: readonly string[],
  ) {
    this.elsewhere = namesElsewhere(tool.names, prefixes);
  }

  get spellings(): Spellings {
    return (this.#spellings ??= spellingsAnywhere(this.tool, [this.tool.names, ...this.elsewhere], this.prefixes));
  }

  get looseNames(): readonly string[] {
    const { plain, headed } = this.spellings;
    return (this.#looseNames ??= [...new Set([...plain, ...headed].map(loosely))]);
  }

  get spellingsForGlobs(): Spellings {
    const loosened = (names: readonly string[]): string[] => [...new Set(names.map(forGlobs))];
    return (this.#forGlobs ??= { plain: loosened(this.spellings.plain), headed: loosened(this.spellings.headed) });
  }

  get hashes(): Hashes {
    return (this.#hashes ??= hashesOf(this.tool, [this.tool.names, ...this.elsewhere]));
  }
}
