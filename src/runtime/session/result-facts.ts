// Gives a result in the form that rules read. Each part is computed only if a rule reads it.
import attempt from "lodash/attempt";
import once from "lodash/once";
import type { ResultFacts } from "../../core/engine";
import { withLongNumbersAsText } from "../../core/plan/long-numbers";
import { contentOf, shownBlocks } from "../../providers/tool-output";
import type { ContentBlock, ToolResult } from "../../providers/types";
import { parseWithMarks } from "../../util/exact-numbers";

const textsOf = (blocks: readonly ContentBlock[]): string[] =>
  blocks.map(contentOf).filter((content) => typeof content === "string");

/** The JSON in the text. Some servers send a list as one block for each item. */
function parsed(texts: readonly string[]): unknown {
  const values = attempt(() => texts.map((text) => parseWithMarks(text)));
  return values instanceof Error ? undefined : values.length > 1 ? values : values[0];
}

export function resultFactsOf(result: ToolResult): ResultFacts {
  const text = once(() => textsOf(shownBlocks(result)).join("\n"));
  const data = once(() => withLongNumbersAsText(result.structuredContent ?? parsed(textsOf(result.content))));
  return {
    isError: !!result.isError,
    get text() {
      return text();
    },
    get data() {
      return data();
    },
  };
}
