#!/usr/bin/env node
import { CommanderError } from "commander";
import { EXIT, reportError } from "./output";
import { createProgram } from "./program";

// A reader that stops early, such as `head`, is no error.
for (const stream of [process.stdout, process.stderr]) {
  stream.on("error", (error: NodeJS.ErrnoException) => {
    if (error.code !== "EPIPE") process.exit(stream === process.stdout ? reportError(error) : EXIT.finding);
  });
}

createProgram()
  .parseAsync()
  .catch((error: unknown) => {
    process.exitCode =
      error instanceof CommanderError ? (error.exitCode === 0 ? EXIT.ok : EXIT.misuse) : reportError(error);
  });
