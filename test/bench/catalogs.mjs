// Catalogs to measure with: generated in the shape of real ones, or copies of a folder of real ones.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

const TOOLS_PER_SERVER = 50;
const VERBS = "get list search create update delete merge archive export assign".split(" ");
const NOUNS = "issue branch page invoice ticket user comment release report label".split(" ");
const WORDS = [
  ...VERBS,
  ...NOUNS,
  ..."the a of for with given optional results filter returns owner identifier".split(" "),
];

function generator(seed) {
  let state = seed;
  const below = (limit) => Math.floor(((state = (state * 48271) % 2147483647) / 2147483647) * limit);
  const sentence = (words) => `${Array.from({ length: words }, () => WORDS[below(WORDS.length)]).join(" ")}.`;
  const property = (depth) => {
    const description = sentence(6 + below(12));
    const kind = below(depth > 0 ? 10 : 12);
    if (kind < 5) return { type: "string", description };
    if (kind < 6) return { type: "string", description, enum: VERBS.slice(0, 2 + below(4)) };
    if (kind < 7) return { type: "integer", description, minimum: 1, maximum: 100 };
    if (kind < 8) return { type: "boolean", description, default: false };
    if (kind < 9) return { type: "array", description, items: { type: "string" } };
    if (kind < 10) return { description, anyOf: [{ type: "string" }, { type: "null" }] };
    return { description, ...object(2 + below(2), depth + 1) };
  };
  const object = (count, depth) => {
    const names = Array.from({ length: count }, (_, index) => `${NOUNS[below(NOUNS.length)]}_${VERBS[index % 10]}`);
    return {
      type: "object",
      properties: Object.fromEntries(names.map((name) => [name, property(depth)])),
      required: names.slice(0, 2),
    };
  };
  return (index) => ({
    name: `${VERBS[index % 10]}_${NOUNS[Math.floor(index / 10) % 10]}`,
    description: sentence(15 + below(50)),
    inputSchema: object(2 + below(8), 0),
    annotations: { readOnlyHint: index % 10 < 3, destructiveHint: index % 10 === 5 },
  });
}

/** `count` tools, as `step.mcp`. A folder's catalogs are repeated under new names until there are enough. */
export function catalogs(count, folder) {
  const tool = generator(7);
  const files = folder ? readdirSync(folder).filter((name) => name.endsWith(".json")) : [];
  const real = files.map((name) => JSON.parse(readFileSync(join(folder, name), "utf8")).tools);
  const mcp = {};
  for (let index = 0, left = count; left > 0; index++) {
    const tools = folder ? real[index % real.length] : Array.from({ length: TOOLS_PER_SERVER }, (_, at) => tool(at));
    mcp[`server${index}`] = { instructions: `The tools of server ${index}.`, tools: tools.slice(0, left) };
    left -= tools.length;
  }
  return JSON.parse(JSON.stringify(mcp));
}

/** Steps repeat after six turns, but for a tenant that no built-in rule reads, and a model's name that matches no glob. */
export function stepFor(turn, mcp, model = {}) {
  return {
    model: { slug: `model-${turn}`, ...model },
    config: { web_search: ["cached", "live", "disabled"][turn % 3], features: { view_image: turn % 2 === 0 } },
    environments: [{ id: "local" }],
    attributes: { tenant: `tenant-${turn}`, role: ["support", "engineer", "admin"][turn % 3] },
    mcp,
  };
}

let serial = 0;

/** A step that no planner has seen: another tool is disabled, so no kept result can stand in for planning. */
export function newStepFor(turn, mcp, model) {
  const servers = Object.keys(mcp);
  const server = servers[++serial % servers.length];
  const { tools } = mcp[server];
  const disabled_tools = [tools[Math.floor(serial / servers.length) % tools.length].name, `gone-${serial}`];
  const step = stepFor(turn, mcp, { ...model, apply_patch_tool_type: turn % 4 < 2 ? "freeform" : undefined });
  return { ...step, config: { ...step.config, mcp_servers: { [server]: { disabled_tools } } } };
}
