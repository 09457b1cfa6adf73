#!/usr/bin/env node
import { EXIT, reportError } from "./output";
import { runProgram } from "./program";

// EPIPE means that the reader stopped early, as `head` does, which is not an error.
for (const stream of [process.stdout, process.stderr]) {
  stream.on("error", (error: NodeJS.ErrnoException) => {
    if (error.code !== "EPIPE") process.exit(stream === process.stdout ? reportError(error) : EXIT.finding);
  });
}

void runProgram(process.argv.slice(2)).then((exitCode) => (process.exitCode = exitCode));
