import type { PolicyStatus } from "./responses.js";
import type { PageState } from "./state.js";

function tool(name: string, description: string, parameters: string[], readOnly = false): object {
  const properties = Object.fromEntries(parameters.map((parameter) => [parameter, { type: "string" }]));
  return { name, description, inputSchema: { type: "object", properties }, annotations: { readOnlyHint: readOnly } };
}

const mcp = {
  github: {
    instructions: "Repositories, issues and pull requests.",
    tools: [
      tool("get_issue", "Reads one issue with its comments.", ["repo", "number"], true),
      tool("search_code", "Finds code across repositories.", ["query"], true),
      tool("create_issue", "Opens an issue.", ["repo", "title", "body"]),
      tool("merge_pull_request", "Merges a pull request.", ["repo", "number"]),
      tool("delete_branch", "Deletes a branch.", ["repo", "branch"]),
    ],
  },
  docs: {
    tools: [tool("search", "Searches the handbook.", ["query"], true), tool("fetch", "Reads one page.", ["id"], true)],
  },
};

/** Without these folders, a call's relative paths would be unknown. */
const workspace = { project: "/home/user/app", cwd: "/home/user/app", home: "/home/user" };

/** The example steps that the user can choose from, by title. */
export function examplesFor({ layers, catalogs }: PolicyStatus): Map<string, object> {
  const isPortable = layers.some(({ name }) => name === "portable");
  const base = {
    attributes: { role: "support" },
    ...(!isPortable && { environments: [{ id: "local" }] }),
    ...(layers.some(({ name }) => name === "coding-agent") && { workspace }),
  };
  const named = Object.fromEntries(Object.keys(catalogs).map((name) => [name, name]));
  const examples = new Map<string, object>();
  if (Object.keys(named).length > 0) examples.set("This server's catalogs", { ...base, mcp: named });
  examples.set("Two MCP servers", { ...base, mcp });
  examples.set("A model that searches", { ...base, model: { supports_search_tool: true }, mcp });
  examples.set("Code Mode only", { ...base, model: { tool_mode: "code_mode_only" }, mcp });
  examples.set("A guardian session", { ...base, session: { source: "guardian" }, mcp });
  for (const api of isPortable ? ["chat", "anthropic", "gemini"] : [])
    examples.set(`The ${api} API`, { ...base, provider: { api }, mcp });
  return examples;
}

/** The text of the step: an example's, or the user's own. */
export function stepTextOf({ policy, example, ownStep }: PageState): string {
  const step = policy && examplesFor(policy).get(example);
  return step ? JSON.stringify(step, null, 2) : ownStep;
}
