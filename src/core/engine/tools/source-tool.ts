// Tools as their sources give them: an MCP catalog, the host, or a pack.
import once from "lodash/once";
import { getOrInsert, SmallCache } from "../../../util/caches";
import { isObject, type JsonObject } from "../../../util/json";
import { SharedText } from "../../../util/shared-text";
import type { ToolDefinition } from "../../policy/model";
import type { ToolKind } from "../../policy/terms";
import type { HostTool } from "../../step/context";
import type { ToolRecord } from "../../step/frozen-copy";
import type { Exposure, Source } from "../../step/types";
import { fingerprintOf, instructionsHash } from "../../tools/fingerprint";
import { canonicalNames, PLAIN_NAMESPACE, type CanonicalNames } from "../../tools/names/canonical-names";
import { NO_APP, type Connector } from "../../tools/names/mcp-names";
import { PossibleNames, toolNames, type SourceNames, type ToolNames } from "../../tools/names/spellings";
import {
  preferredWireName,
  type WireName,
  type WireNameRules,
  type PreferredWireName,
} from "../../tools/names/wire-names";
import { parameterNames } from "../../tools/schema/parameters";
import { UnusableSchemaError } from "../../tools/schema/refs";
import { ToolSpec, type OfferedDefinition, type ShapeOptions } from "../../tools/tool-spec";

const textOf = (value: unknown): string => (typeof value === "string" ? value : "");

function claimedApp({ _meta: meta }: JsonObject): Connector | undefined {
  if (!isObject(meta) || (meta.connector_id ?? meta.connector_name) === undefined) return undefined;
  return { id: textOf(meta.connector_id).trim(), name: textOf(meta.connector_name).trim() };
}

interface ToolProvenance {
  readonly source: Source;
  readonly key: string;
  readonly server?: string;
  readonly namespaceDescription: SharedText;
  /** Gives the hash of the server's instructions. Set for a tool that an MCP server lists. */
  readonly serverFingerprint?: () => string;
  readonly exposure?: Exposure;
  readonly connector?: Connector;
  /** Set for a tool that a pack defines. */
  readonly defined?: ToolDefinition;
}

/** A tool as its source gives it. The object depends on no step, so its caches last as long as its catalog or pack. */
export class SourceTool implements OfferedDefinition, SourceNames {
  readonly source: Source;
  readonly kind: ToolKind;
  readonly key: string;
  readonly server: string;
  readonly rawName: string;
  readonly definition: JsonObject;
  readonly defined: ToolDefinition | undefined;
  readonly problem: string | undefined;
  readonly title: string;
  readonly description: string;
  readonly namespaceDescription: SharedText;
  readonly inputSchema: unknown;
  readonly outputSchema: unknown;
  readonly grammar: string | undefined;
  readonly wrapsResult: boolean;
  readonly exposure: Exposure;
  readonly readOnlyHint: boolean;
  readonly destructiveHint: boolean;
  readonly generated: boolean;
  readonly connector: Connector | undefined;
  readonly app: Connector | undefined;
  readonly declared: CanonicalNames | undefined;
  readonly serverFingerprint: ToolProvenance["serverFingerprint"];
  readonly #named = new SmallCache<NamedSourceTool>();
  #parameters: readonly string[] | undefined;
  #fingerprint: string | undefined;

  constructor({ name, definition, problem }: ToolRecord, origin: ToolProvenance) {
    const hints = isObject(definition.annotations) ? definition.annotations : {};
    this.source = origin.source;
    this.key = origin.key;
    this.server = origin.server ?? "";
    this.rawName = name;
    this.definition = definition;
    this.defined = origin.defined;
    this.problem = problem;
    this.title = textOf(definition.title);
    this.description = textOf(definition.description);
    this.namespaceDescription = origin.namespaceDescription;
    this.inputSchema = definition.inputSchema;
    this.outputSchema = definition.outputSchema;
    this.wrapsResult = origin.source === "mcp";
    this.grammar = this.wrapsResult ? undefined : (definition.grammar as string | undefined);
    this.kind = origin.defined?.kind ?? (this.grammar === undefined ? "function" : "custom");
    this.exposure = origin.exposure ?? "direct";
    this.readOnlyHint = hints.readOnlyHint === true;
    this.destructiveHint = hints.destructiveHint !== false;
    this.serverFingerprint = origin.serverFingerprint;
    this.generated = origin.defined?.body.generated === true;
    this.connector = origin.connector;
    this.app = origin.connector ?? (this.wrapsResult ? claimedApp(definition) : undefined);
    this.declared = origin.defined && canonicalNames(origin.defined.namespace, name);
  }

  get parameters(): readonly string[] {
    return (this.#parameters ??= Object.freeze(parameterNames(this.inputSchema)));
  }

  get fingerprint(): string {
    return (this.#fingerprint ??= this.serverFingerprint ? fingerprintOf(this.rawName, this.definition) : "");
  }

  /** @param namespace Empty for a plain tool. */
  named(namespace: string, name: string, unhashed?: CanonicalNames): NamedSourceTool {
    const make = (): NamedSourceTool => new NamedSourceTool(this, toolNames(this, namespace, name, unhashed));
    return getOrInsert(this.#named, `${namespace}.${name} ${unhashed?.id ?? ""}`, make);
  }
}

/** A source tool under its final names, with the cached work that depends on those names. */
export class NamedSourceTool {
  /** The name that the model uses, unless the provider needs another. */
  readonly wire: WireName;
  readonly #specs = new SmallCache<ToolSpec | string>();
  readonly #wishes = new SmallCache<PreferredWireName>();
  #known: SmallCache<PossibleNames> | undefined;

  constructor(
    readonly origin: SourceTool,
    readonly names: ToolNames,
  ) {
    this.wire = Object.freeze({ namespace: names.namespaced ? names.namespace : undefined, name: names.name });
  }

  /** The wire name that the tool gets if no other tool competes for it. @param key A cache key for `rules`. */
  wish(rules: WireNameRules, key: string): PreferredWireName {
    return getOrInsert(this.#wishes, key, () => preferredWireName(this.names, rules));
  }

  knownNames(wire: WireName, prefixes: readonly string[]): PossibleNames {
    const make = (): PossibleNames => new PossibleNames({ names: this.names, wire }, prefixes);
    return getOrInsert((this.#known ??= new SmallCache()), `${wire.namespace} ${wire.name} ${prefixes.join()}`, make);
  }

  /**
   * The converted definition, or a sentence on why the tool cannot be converted. @param key A cache key for `shape`.
   */
  spec(shape: ShapeOptions, key: string): ToolSpec | string {
    return getOrInsert(this.#specs, key, () => {
      try {
        return this.origin.problem ?? new ToolSpec(this.origin, this.names, shape);
      } catch (error) {
        if (error instanceof UnusableSchemaError) return `Its input schema cannot be used: ${error.message}.`;
        throw error;
      }
    });
  }
}

/**
 * @param catalog A catalog of synthetic tools has no instructions.
 * @param hostsApps A tool's claim to belong to an app is believed only if this is true.
 */
export function mcpTools(
  server: string,
  catalog: { readonly records: readonly ToolRecord[]; readonly instructions?: string },
  hostsApps: boolean,
): SourceTool[] {
  const instructions = new SharedText(catalog.instructions?.trim() ?? "");
  const serverFingerprint =
    catalog.instructions === undefined ? undefined : once(() => instructionsHash(instructions.text));
  return catalog.records.map((record) => {
    const meta = hostsApps && isObject(record.definition._meta) ? record.definition._meta : {};
    const connector = hostsApps ? (claimedApp(record.definition) ?? NO_APP) : undefined;
    const namespaceDescription = hostsApps ? new SharedText(textOf(meta.connector_description).trim()) : instructions;
    return new SourceTool(record, {
      source: "mcp",
      key: `${server}/${record.name}`,
      server,
      namespaceDescription,
      serverFingerprint,
      connector,
    });
  });
}

export function hostTool(tool: HostTool, source: Source): NamedSourceTool {
  const { namespace, name, namespaceDescription, exposure } = tool;
  const key = `${namespace || PLAIN_NAMESPACE}.${name}`;
  return new SourceTool(tool, { source, key, namespaceDescription, exposure }).named(namespace, name);
}

export function definedTool(defined: ToolDefinition, namespace: string): NamedSourceTool {
  const { name, body, source } = defined;
  const key = `${namespace || PLAIN_NAMESPACE}.${name}`;
  const origin = { source, key, namespaceDescription: new SharedText(textOf(body.namespaceDescription)), defined };
  return new SourceTool({ name, definition: body }, origin).named(namespace === PLAIN_NAMESPACE ? "" : namespace, name);
}
