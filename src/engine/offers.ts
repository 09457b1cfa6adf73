import { Few, kept } from "../common/caches";
import { isObject, type JsonObject } from "../common/json";
import type { ToolDefinition, ToolKind } from "../policy/model";
import type { Connector, NameSeed } from "../specs/mcp-names";
import { namesOf, PLAIN_NAMESPACE, type Names } from "../specs/names";
import { UnusableSchema } from "../specs/schema-refs";
import { ToolSpec, type Draft, type Shape } from "../specs/tool-spec";
import type { WireName } from "../specs/wire-names";
import type { PreparedCatalog } from "../step/catalog";
import type { HostTool } from "../step/context";
import type { ToolRecord } from "../step/snapshot";
import type { Exposure, Source } from "../step/types";

const textOf = (value: unknown): string => (typeof value === "string" ? value : "");

interface Origin {
  readonly source: Source;
  readonly key: string;
  readonly server?: string;
  readonly namespaceDescription?: string;
  readonly exposure?: Exposure;
  readonly connector?: Connector;
  /** Set for a tool that a pack defines. */
  readonly defined?: ToolDefinition;
}

/** A tool as its source offers it. It depends on no step, so the work done on it lasts as long as its catalog. */
export class Offer implements Draft {
  readonly source: Source;
  readonly kind: ToolKind;
  readonly key: string;
  readonly server: string;
  readonly rawName: string;
  readonly definition: JsonObject;
  readonly defined: ToolDefinition | undefined;
  readonly problem: string | undefined;
  readonly description: string;
  readonly namespaceDescription: string;
  readonly inputSchema: unknown;
  readonly outputSchema: unknown;
  readonly grammar: string | undefined;
  readonly wrapsResult: boolean;
  readonly exposure: Exposure;
  readonly readOnly: boolean;
  readonly destructive: boolean;
  readonly generated: boolean;
  readonly connector: Connector | undefined;
  /** By prefix. */
  readonly seeds = new Few<NameSeed>();
  /** By id. */
  readonly identities = new Few<Identity>();

  constructor({ name, definition, problem }: ToolRecord, origin: Origin) {
    const hints = isObject(definition.annotations) ? definition.annotations : {};
    this.source = origin.source;
    this.key = origin.key;
    this.server = origin.server ?? "";
    this.rawName = name;
    this.definition = definition;
    this.defined = origin.defined;
    this.problem = problem;
    this.description = textOf(definition.description);
    this.namespaceDescription = origin.namespaceDescription ?? "";
    this.inputSchema = definition.inputSchema;
    this.outputSchema = definition.outputSchema;
    this.wrapsResult = origin.source === "mcp";
    this.grammar = this.wrapsResult ? undefined : (definition.grammar as string | undefined);
    this.kind = origin.defined?.kind ?? (this.grammar === undefined ? "function" : "custom");
    this.exposure = origin.exposure ?? "direct";
    this.readOnly = hints.readOnlyHint === true;
    this.destructive = !this.readOnly && hints.destructiveHint !== false;
    this.generated = origin.defined?.body.generated === true;
    this.connector = origin.connector;
  }
}

/** An offer under its final name. */
export class Identity {
  readonly names: Names;
  readonly namespaced: boolean;
  /** What the model calls it, unless the provider needs other names. */
  readonly wire: WireName;
  readonly #specs = new Few<ToolSpec | UnusableSchema>();

  /**
   * @param namespace Empty for a plain tool.
   * @param unhashed Its names with the usual prefix and no hash.
   */
  constructor(
    readonly offer: Offer,
    namespace: string,
    name: string,
    readonly unhashed: readonly string[] = [],
  ) {
    this.namespaced = namespace !== "";
    this.names = namesOf(namespace || PLAIN_NAMESPACE, name);
    this.wire = { namespace: namespace || undefined, name };
  }

  /** @param key Identifies the shape. */
  spec(shape: Shape, key: string): ToolSpec | UnusableSchema {
    try {
      return this.#specs.get(key) ?? this.#specs.set(key, new ToolSpec(this.offer, this.names, shape));
    } catch (error) {
      if (error instanceof UnusableSchema) return this.#specs.set(key, error);
      throw error;
    }
  }
}

const catalogOffers = new WeakMap<PreparedCatalog, Few<readonly Offer[]>>();

/** @param frontsApps Only then are the tools' claims to belong to an app believed. */
export function mcpOffers(server: string, catalog: PreparedCatalog, frontsApps: boolean): readonly Offer[] {
  const offerOf = (record: ToolRecord): Offer => {
    const meta = frontsApps && isObject(record.definition._meta) ? record.definition._meta : {};
    const connector = frontsApps
      ? { id: textOf(meta.connector_id).trim(), name: textOf(meta.connector_name).trim() }
      : undefined;
    const namespaceDescription = (frontsApps ? textOf(meta.connector_description) : catalog.instructions).trim();
    return new Offer(record, {
      source: "mcp",
      key: `${server}/${record.name}`,
      server,
      namespaceDescription,
      connector,
    });
  };
  return kept(
    kept(catalogOffers, catalog, () => new Few()),
    `${frontsApps} ${server}`,
    () => catalog.records.map(offerOf),
  );
}

export function hostIdentity(tool: HostTool, source: Source): Identity {
  const { namespace, name, namespaceDescription, exposure } = tool;
  const key = `${namespace || PLAIN_NAMESPACE}.${name}`;
  return new Identity(new Offer(tool, { source, key, namespaceDescription, exposure }), namespace, name);
}

const definedIdentities = new WeakMap<ToolDefinition, Few<Identity>>();

export function definedIdentity(defined: ToolDefinition, namespace: string): Identity {
  const { name, body, source } = defined;
  return kept(
    kept(definedIdentities, defined, () => new Few()),
    namespace,
    () => {
      const origin = {
        source,
        key: `${namespace || PLAIN_NAMESPACE}.${name}`,
        namespaceDescription: textOf(body.namespaceDescription),
        defined,
      };
      return new Identity(
        new Offer({ name, definition: body }, origin),
        namespace === PLAIN_NAMESPACE ? "" : namespace,
        name,
      );
    },
  );
}
