import { waitForReplica, type ExpectedToggles } from "../../tooling/operate/replicas";
import { plural, printable } from "../../util/text";
import { note } from "../output";
import { printLines } from "./reports";

/** Prints each replica as it applies the change, then the replicas that timed out. Returns true if none did. */
export async function waitForReplicas(
  replicas: ReadonlyMap<string, URL>,
  wanted: ExpectedToggles,
  token: string | undefined,
  seconds: number,
): Promise<boolean> {
  const lags = await Promise.all(
    [...replicas].map(async ([name, url]) => {
      const lag = await waitForReplica(url, wanted, token, seconds * 1_000);
      if (lag === undefined) printLines([`In force at ${name}.`]);
      return lag === undefined ? [] : [printable(`  ${name}: ${lag}`)];
    }),
  );
  const late = lags.flat();
  if (late.length > 0)
    note(
      [
        `error: The file is saved, but not in force after ${seconds} s at ${plural(late.length, "replica")}:`,
        ...late,
      ].join("\n"),
    );
  return late.length === 0;
}
