// Reads a shell script, without running any of it.
import { limitBehind } from "./budget";
import type { Script } from "./script";
import { ScriptReader } from "./script-reader";
import { hiddenByVariables } from "./variables";

/** One call compares the same script with many patterns, and to read the script costs far more than a comparison. */
let last: { text: string; script: Script } | undefined;

function read(text: string): Script {
  const reader = new ScriptReader();
  const { list } = reader;
  try {
    reader.read(text, { scope: { kind: "script" } });
  } catch (error) {
    list.unknown = { cause: limitBehind(error) };
  }
  const { steps } = list;
  const unknown = list.unknown ?? hiddenByVariables(steps, reader.hasArithmetic);
  return { steps, commands: steps.filter((step) => step.kind === "command"), unknown };
}

export function readScript(text: string): Script {
  if (last?.text !== text) last = { text, script: read(text) };
  return last.script;
}
