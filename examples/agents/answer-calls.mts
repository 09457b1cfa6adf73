// The part of an agent loop that is the same on every API.
import type { Answer, Plan } from "specplan";
import type { McpServers } from "specplan/mcp";

/** Authorizes each call of a response, and runs those that pass. What a search finds is added to `loadedTools`. */
export async function answerCalls(
  plan: Plan,
  response: object,
  servers: McpServers,
  loadedTools: Set<string>,
): Promise<Answer[]> {
  const answers: Answer[] = [];
  for (const call of plan.calls(response)) {
    const verdict = await plan.authorize(call);
    if (verdict.decision !== "allow") {
      answers.push({ call, error: verdict.message ?? "Nobody is here to approve this call." });
    } else if (verdict.entry.kind === "search") {
      const found = plan.answerSearch(call);
      for (const key of found.loadedTools) loadedTools.add(key);
      answers.push({ call, reply: found.reply });
    } else {
      answers.push({ call, result: await servers.call(verdict.entry, verdict.arguments) });
    }
  }
  return answers;
}
