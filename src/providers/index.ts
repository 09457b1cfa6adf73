import type { Api } from "../core/step/types";
import { anthropic } from "./anthropic";
import { chat } from "./chat";
import type { ProviderFormat } from "./format";
import { gemini } from "./gemini";
import { responses } from "./responses";

/** The implementation of each provider API. */
export const FORMATS: Record<Api, ProviderFormat> = { responses, chat, anthropic, gemini };
