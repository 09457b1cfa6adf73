// Where the commands keep their state by default. The hook loads this file for every event.
import { homedir } from "node:os";
import { isAbsolute, join } from "node:path";

const STATE_DIRECTORY_IN_HOME: Partial<Record<NodeJS.Platform, string>> = {
  darwin: "Library/Application Support",
  win32: "AppData/Local",
};

/** Undefined if the user has no home folder, as in some containers. */
export function homeFolder(): string | undefined {
  try {
    return homedir();
  } catch {
    return undefined;
  }
}

/** A folder in the user's state directory, or undefined if the user has no such directory. */
function stateFolder(name: string): string | undefined {
  const home = homeFolder();
  const directory = [
    process.env.XDG_STATE_HOME,
    process.platform === "win32" ? process.env.LOCALAPPDATA : undefined,
    home && join(home, STATE_DIRECTORY_IN_HOME[process.platform] ?? ".local/state"),
  ].find((path) => path !== undefined && isAbsolute(path));
  return directory && join(directory, name);
}

export const defaultStoreFolder = (): string | undefined => stateFolder("specplan");

/** Holds the hook's decision log and sockets. */
export const hookFolder = (): string | undefined => stateFolder("specplan-hook");

export function hookLogFile(): string | undefined {
  const folder = hookFolder();
  return folder && join(folder, "decisions.jsonl");
}
