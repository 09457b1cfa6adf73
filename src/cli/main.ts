#!/usr/bin/env node
// A coding agent runs `hook CLIENT` for every event, so that command starts without the code of the other commands.
/* eslint-disable @typescript-eslint/no-require-imports */

const args = process.argv.slice(2);

/** @returns False if the command line is not that of an event. */
function startHook(): boolean {
  const [, name, ...flags] = args;
  if (flags.length === 1 && ["--help", "-h"].includes(flags[0]!)) return false;
  const { CLIENT_NAMES } = require("../hosts/hook/reply") as typeof import("../hosts/hook/reply");
  const client = CLIENT_NAMES.find((each) => each === name);
  if (client === undefined) return false;
  const { answerEvent, parseHookFlags } = require("./hook/event") as typeof import("./hook/event");
  void answerEvent(client, () => parseHookFlags(flags));
  return true;
}

function startProgram(): void {
  const { EXIT, reportError } = require("./output") as typeof import("./output");
  const { runProgram } = require("./program") as typeof import("./program");
  // EPIPE means that the reader stopped early, as `head` does, which is not an error.
  for (const stream of [process.stdout, process.stderr]) {
    stream.on("error", (error: NodeJS.ErrnoException) => {
      if (error.code !== "EPIPE") process.exit(stream === process.stdout ? reportError(error) : EXIT.finding);
    });
  }
  void runProgram(args).then((exitCode) => (process.exitCode = exitCode));
}

if (args[0] !== "hook") startProgram();
else {
  try {
    if (!startHook()) startProgram();
  } catch (error) {
    // Node would exit with code 1, on which a client runs the call.
    process.stderr.write(`specplan: The installation is damaged. ${String(error)}\n`);
    process.exitCode = 2;
  }
}
