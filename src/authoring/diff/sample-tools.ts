import { getOrInsert } from "../../common/caches";
import type { JsonObject } from "../../common/json";
import { leavesOf, type Policy, type Rule } from "../../policy/model";
import { PLAIN_NAMESPACE } from "../../specs/names";
import { instanceOf, isGlob, literalsOf } from "../candidates";
import { isNameFact } from "../name-checks";

const MOST_SERVERS = 30;
const MOST_SHARED_NAMES = 30;

/** A tool that writes, one that only reads, and one that writes but destroys nothing. */
export const HINTS: Readonly<Record<string, JsonObject>> = {
  write: {},
  read: { readOnlyHint: true },
  add: { destructiveHint: false },
};

/** Made-up tools: one of each kind, and one for each name and glob that the rules and toggles spell out. */
export class SampleTools {
  readonly #servers = new Map<string, Set<string>>([["example", new Set()]]);
  readonly #shared = new Set<string>();
  readonly #dynamic = new Map<string, Set<string>>([[PLAIN_NAMESPACE, new Set(["example_dynamic"])]]);

  constructor(
    private readonly policies: readonly Policy[],
    rules: readonly Rule[],
    globs: readonly string[],
  ) {
    for (const leaf of rules.flatMap((rule) => leavesOf(rule.condition)).filter(({ fact }) => isNameFact(fact))) {
      for (const literal of literalsOf(leaf) as string[])
        this.#add(leaf.fact.name, isGlob(leaf) ? instanceOf(literal) : literal);
    }
    for (const glob of globs) this.#add("tool.names", instanceOf(glob));
  }

  #add(fact: string, text: string): void {
    if (
      text === "" ||
      this.policies.some((policy) =>
        [...policy.tools.values()].some(({ id, name, namespace }) => [id, name, namespace].includes(text)),
      )
    )
      return;
    const on = (owners: Map<string, Set<string>>, owner: string, name?: string): void => {
      const names = getOrInsert(owners, owner, () => new Set());
      if (name) names.add(name);
    };
    const isBare = fact === "tool.name" || fact === "tool.rawName";
    const [, server, rawName] =
      (!isBare && (/^(.+)\/(.+)$/.exec(text) ?? /^mcp__(.+?)(?:(?:\.|__)(.+))?$/.exec(text))) || [];
    const [, namespace, name] = (!isBare && /^(.+?)\.(.+)$/.exec(text)) || [];
    if (fact === "tool.server") on(this.#servers, text);
    else if (server) on(this.#servers, server, rawName);
    else if (fact === "tool.namespace") on(this.#dynamic, text, "example");
    else if (namespace) on(this.#dynamic, namespace, name);
    else this.#shared.add(text);
  }

  get servers(): string[] {
    return [...this.#servers.keys()].slice(0, MOST_SERVERS);
  }

  /** What the limits on made-up tools left out. */
  get omitted(): string[] {
    return [...[...this.#servers.keys()].slice(MOST_SERVERS), ...[...this.#shared].slice(MOST_SHARED_NAMES)];
  }

  /** The tools' part of a step. The tools that rules name get these hints. */
  step(annotations: JsonObject): JsonObject {
    const tool = (name: string, hints = annotations): JsonObject => ({
      name,
      ...(Object.keys(hints).length > 0 && { annotations: hints }),
    });
    const tools = (names: Iterable<string>): JsonObject[] => [...new Set(names)].map((name) => tool(name));
    const kinds = Object.entries(HINTS).map(([kind, hints]) => tool(`example_${kind}`, hints));
    const shared = [...this.#shared].slice(0, MOST_SHARED_NAMES);
    return {
      mcp: Object.fromEntries(
        this.servers.map((server) => [
          server,
          { tools: [...kinds, ...tools([...this.#servers.get(server)!, ...shared])] },
        ]),
      ),
      extensionTools: [tool("example_extension")],
      dynamicTools: [...this.#dynamic].flatMap(([name, members]) =>
        name === PLAIN_NAMESPACE ? tools(members) : [{ type: "namespace", name, tools: tools(members) }],
      ),
    };
  }
}
