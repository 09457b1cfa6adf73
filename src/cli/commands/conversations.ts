import type { Command } from "commander";
import { plural } from "../../util/text";
import { EXIT, note, print, type ExitCode } from "../output";
import { withExistingStore, type StoreCommandOptions } from "../store";
import { conversationsText, label, printJsonList, visibleJson } from "../store-reports";

export async function list(options: StoreCommandOptions): Promise<ExitCode> {
  const { conversations, damaged } = await withExistingStore(options, (store) => store.conversations());
  if (options.format === "json") printJsonList("conversations", conversations, { damaged });
  else print(conversations.length > 0 ? conversationsText(conversations) : "No conversation is listed.");
  if (damaged === 0) return EXIT.ok;
  note(
    `error: ${plural(damaged, "damaged conversation")} cannot be listed. The log names each when it refuses a call.`,
  );
  return EXIT.finding;
}

export async function end(id: string, _: unknown, command: Command): Promise<ExitCode> {
  const options = command.optsWithGlobals<StoreCommandOptions>();
  if (!(await withExistingStore(options, (store) => store.endConversation(id)))) {
    note(`error: There is no conversation ${label(id)}. It may have expired.`);
    return EXIT.finding;
  }
  print(options.format === "json" ? visibleJson({ ended: id }) : `Ended the conversation ${label(id)}.`);
  return EXIT.ok;
}
