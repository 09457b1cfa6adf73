// What `serve` and `mcp` share.
import { once } from "node:events";
import throttle from "lodash/throttle";
import { destination, pino, type Logger } from "pino";
import { readText } from "../common/files";
import { LIMITS, MIB } from "../common/limits";
import type { Address } from "../server/listen";
import { misuse } from "./output";

export interface ServingOptions {
  readonly host: string;
  readonly port: number;
  readonly tokenFile?: string;
  readonly maxBody: number;
  readonly logLevel: string;
}

export const addressOf = ({ host, port, maxBody }: ServingOptions): Address => ({
  host,
  port,
  maxBodyBytes: Math.ceil(maxBody * MIB),
});

export function readToken(file: string | undefined): string | undefined {
  const token = (file === undefined ? process.env.SPECPLAN_TOKEN : readText(file, LIMITS.patternLength))?.trim();
  if (token === "" && file !== undefined) throw misuse("The token file is empty.");
  return token;
}

/** A slow reader of the log must not hold answers up. Past its buffer, lines are dropped. */
export function openLog(level: string, stream: "stdout" | "stderr"): Logger {
  const lines = destination({ dest: stream === "stdout" ? 1 : 2, sync: false, maxLength: 16 * MIB });
  // To write a line takes about as long as a call, so lines that follow one another closely go out together.
  const pending: string[] = [];
  const flush = throttle(() => lines.write(pending.splice(0).join("")), 10);
  const write = (line: string): void => {
    pending.push(line);
    flush();
  };
  return pino({ level, base: null, timestamp: pino.stdTimeFunctions.isoTime }, { write });
}

export const stopSignal = (): Promise<unknown> => Promise.race([once(process, "SIGTERM"), once(process, "SIGINT")]);
