import isEqual from "lodash/isEqual";
import type { JsonObject } from "../util/json";
import type { PlannedTool, PlanResult, ServerState } from "../core/engine";
import { PLAIN_NAMESPACE } from "../core/tools/names";
import { loosely } from "../core/tools/separators";
import { hashesIn, spelt, speltOnWire, toolNames, withoutHashes } from "../core/tools/spellings";
import { flatName, sanitise } from "../core/tools/wire-names";
import { bodyOf, filterTools, nameOf, schemaOf, wasApplied, type Defined } from "./request-tools";

/** This much of a pack's description tells its tool from a caller's namesake. */
const TELLING_LENGTH = 60;

/** In this plan, and in one that joins its namespace otherwise or gives it no hash. */
function wireNamesOf(tool: PlannedTool): string[] {
  const { names } = tool;
  const elsewhere = [names, ...(names.unhashed ? [names.unhashed] : [])].flatMap(({ namespace, name }) =>
    namespace === PLAIN_NAMESPACE ? [] : [spelt(namespace, name), sanitise(flatName({ namespace, name }))],
  );
  return [speltOnWire(tool), ...elsewhere];
}

/** Tells the tools that a plan has a say in from the caller's own, also in a request that was stored as JSON. */
export class KnownTools {
  #names: ReadonlySet<unknown> | undefined;
  #namespaces: ReadonlySet<unknown> | undefined;
  /** Each server that is not ready, with how the loose names of its tools start. */
  #absent: readonly (readonly [ServerState, string])[] | undefined;
  #unoffered: readonly PlannedTool[] | undefined;

  constructor(private readonly result: PlanResult) {}

  /** The tools of a pack that this plan does not offer. */
  get unoffered(): readonly PlannedTool[] {
    return (this.#unoffered ??= this.result.trace.unoffered().map(({ tool }) => tool));
  }

  /** Whether the plan has an entry under this name, a refused one too, or would have if a server were ready. */
  hasName(name: string, namespace?: string): boolean {
    const called = (): PlannedTool[] => this.result.tools.filter(({ source }) => source !== "hosted");
    const names = (this.#names ??= new Set(called().flatMap(wireNamesOf)));
    const namespaces = (this.#namespaces ??= new Set(called().map(({ wire }) => wire.namespace)));
    const full = spelt(namespace, name);
    if (names.has(full) || names.has(withoutHashes(full)) || this.#absentServer(full)) return true;
    return full !== name && namespaces.has(namespace);
  }

  has({ tool, namespace }: Defined): boolean {
    if (wasApplied(namespace ?? tool)) return true;
    const name = nameOf(tool);
    return name !== undefined && (this.hasName(name, nameOf(namespace)) || this.#isUnoffered(name, bodyOf(tool)));
  }

  /** The tools that the plan has no say in. */
  callersOwn(tools: readonly unknown[]): unknown[] {
    return filterTools(tools, (defined) => !this.has(defined));
  }

  #isUnoffered(name: string, body: JsonObject): boolean {
    return this.unoffered.some(
      (tool) =>
        tool.names.name === name &&
        tool.description !== "" &&
        (String(body.description).startsWith(tool.description.slice(0, TELLING_LENGTH)) ||
          (tool.kind === "search" && isEqual(schemaOf(body), tool.parameters))),
    );
  }

  /** The server that is not ready and whose tool this name is, with the rest of the name. */
  #absentServer(name: string): [ServerState, string] | undefined {
    const absent = (this.#absent ??= this.result.servers
      .filter(({ status }) => status !== "ready")
      .map((server) => [server, `mcp_${loosely(sanitise(server.name))}_`]));
    const loose = absent.length > 0 ? loosely(withoutHashes(name)) : "";
    const [server, start = ""] = absent.findLast(([, each]) => loose.startsWith(each)) ?? [];
    return server && [server, loose.slice(start.length)];
  }

  /** Whether it is a tool of a server that is not ready, and nothing that is known would keep it from the model. */
  isAwaited(name: string): boolean {
    const [server, rawName] = this.#absentServer(name) ?? [];
    // A hash may stand for the very part of the name that a toggle goes by.
    if (!server || !rawName || !this.result.unavailable.includes(server) || hashesIn(name).length > 0) return false;
    const source = { source: "mcp", key: `${server.name}/${rawName}`, server: server.name, rawName };
    const names = toolNames({ ...source, app: undefined, declared: undefined }, `mcp__${server.name}`, rawName);
    return !this.result.wouldStop({ names, wire: { namespace: undefined, name } });
  }
}
