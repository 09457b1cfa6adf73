#!/usr/bin/env node
// A coding agent runs `hook CLIENT` for every event, so that command starts without the code of the other commands.
/* eslint-disable @typescript-eslint/no-require-imports */

const args = process.argv.slice(2);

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
    const { startEvent } = require("./hook/event") as typeof import("./hook/event");
    if (!startEvent(args.slice(1))) startProgram();
  } catch (error) {
    // Node would exit with code 1, on which a client runs the call.
    process.stderr.write(`specplan: The installation is damaged. ${String(error)}\n`);
    process.exitCode = 2;
  }
}
