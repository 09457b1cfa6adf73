import countBy from "lodash/countBy";
import pick from "lodash/pick";
import { qualifiedName } from "../../core/tools/names/spellings";
import { PolicyStore } from "../../runtime/planner/load/policy-store";
import { proveSnapshot } from "../../tooling/prove/prove";
import type { Counterexample, InvariantResult } from "../../tooling/prove/types";
import { printable, shellWord } from "../../util/text";
import { EXIT, note, print, printJson, type ExitCode } from "../output";
import { authorStack, type PolicyOptions } from "../stack";

export interface ProveCommandOptions extends PolicyOptions {
  readonly anyToggles?: boolean;
  readonly timeout: number;
  readonly format: "text" | "json";
}

/** JSON with everything but printable ASCII escaped, so that it is safe to print in a terminal. */
const jsonOf = (value: unknown): string =>
  JSON.stringify(value).replace(
    /[^ -~]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );

/** Shell commands that replay a counterexample with `specplan explain`. */
function commandsFor(
  { step, tool, call, toggles }: Counterexample,
  stack: readonly string[],
  files: readonly string[],
): string[] {
  const file = "refuting-toggles.json";
  const flags = [
    ...stack.map((layer) => ["--rules", layer]),
    ...(toggles ? [file] : files).map((each) => ["--toggles", each]),
    ...(call
      ? [
          ["--arguments", jsonOf(call.arguments)],
          ["--caller", call.caller!],
        ]
      : []),
    ...(call?.calledTools ?? []).map((key) => ["--called", key]),
    // The solver's history names tools that its step does not have.
    ...(call?.calledTools?.length ? [["--no-lookup"]] : []),
  ];
  const name = call ? qualifiedName(call.namespace, call.name) : tool;
  const words = name.startsWith("-") ? [...flags.flat(), "--", name, "-"] : [name, "-", ...flags.flat()];
  const write = (value: unknown): string => `printf %s ${shellWord(jsonOf(value))}`;
  return [
    ...(toggles ? [`${write(toggles)} > ${file}`] : []),
    `${write(step)} | specplan explain ${words.map(shellWord).join(" ")}`,
  ];
}

function linesOf(found: InvariantResult, stack: readonly string[], files: readonly string[]): string[] {
  const head = [
    `${found.result.padEnd(8)} ${found.name}`,
    ...(found.warnings ?? []).map((each) => `  warning  ${each}`),
  ];
  if (found.result === "proved") return head;
  if (found.result !== "refuted") return [...head, ...found.reason.split(/ (?=Cause: )/).map((line) => `  ${line}`)];
  const { example, explanation, description, never } = found;
  const parts = Object.entries(pick(example, "step", "call", "history", "at", "toggles"));
  // `explain` takes no values of history facts, so its verdict could differ.
  const again = example.history ? [] : ["To see it again:", ...commandsFor(example, stack, files)];
  return [
    ...head,
    ...(description ? [`  claim    ${description}`] : []),
    `  tool     ${example.tool} is ${never}`,
    ...parts.flatMap(([label, part]) => (part ? `  ${label.padEnd(8)} ${jsonOf(part)}` : [])),
    "",
    ...explanation.split("\n").map((line) => line && `  ${line}`),
    "",
    ...(again.length > 0 ? [...again.map((line) => `  ${line}`), ""] : []),
  ];
}

export async function prove(layers: string[], options: ProveCommandOptions): Promise<ExitCode> {
  const { toggles = [], anyToggles, timeout, format } = options;
  const stack = authorStack(layers, options);
  const proofs = await proveSnapshot(new PolicyStore(stack, toggles).snapshot, {
    anyToggles,
    timeoutMs: timeout * 1000,
    onResult(found, done, total) {
      if (format === "text") print(linesOf(found, stack, toggles).map(printable).join("\n"));
      else note(printable(`${done}/${total} ${found.result} ${found.name}`));
    },
  });
  const counts = { proved: 0, refuted: 0, unknown: 0, ...countBy(proofs.invariants, "result") };
  const summary = Object.entries(counts).map(([result, count]) => `${count} ${result}`);
  if (format === "json") printJson(proofs);
  else print(`\n${summary.join(", ")}.`);
  return proofs.invariants.every(({ result }) => result === "proved") ? EXIT.ok : EXIT.finding;
}
