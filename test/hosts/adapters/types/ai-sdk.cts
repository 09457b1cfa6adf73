// The AI SDK's adapter in a CommonJS program.
import { generateText, tool, type LanguageModel } from "ai";
import type { Session } from "specplan";
import { withPolicy } from "specplan/ai-sdk";
import { z } from "zod";

const tools = { get: tool({ inputSchema: z.object({ id: z.number() }), execute: ({ id }) => ({ total: id }) }) };

export async function totalOf(session: Session, model: LanguageModel): Promise<number | undefined> {
  const options = await withPolicy(session, { model, tools, prompt: "Go.", onFinish: ({ text }) => void text.length });
  return (await generateText(options)).staticToolResults[0]?.output.total;
}
