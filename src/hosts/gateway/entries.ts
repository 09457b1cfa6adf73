// How a gateway reads its server list, where that differs from a library's reading.
import { realpathSync } from "node:fs";
import { SpecplanError } from "../../util/errors";
import { digest } from "../../util/hash";
import { formatPath, isArray, isObject, type JsonObject, type JsonPath } from "../../util/json";
import { quote } from "../../util/text";
import type { ServerConfig } from "../../runtime/mcp/server-list";
import { settingsOf, type Settings } from "../../runtime/mcp/settings";

/** Marks of the lists of the gateways that have started this process. */
const ANCESTORS = "SPECPLAN_GATEWAYS";
const ASKING: readonly unknown[] = ["prompt", "writes"];

/** Codex applies these itself, by the name of a server that it no longer sees behind a gateway. */
function lostRestriction({ default_tools_approval_mode: mode, tools, omit_tools_from: omitted }: JsonObject): JsonPath {
  if (ASKING.includes(mode)) return ["default_tools_approval_mode"];
  if (isArray(omitted) && omitted.length > 0) return ["omit_tools_from"];
  const asked = Object.entries(isObject(tools) ? tools : {}).find(
    ([, tool]) => isObject(tool) && ASKING.includes(tool.approval_mode),
  );
  return asked ? ["tools", asked[0], "approval_mode"] : [];
}

/** @throws SpecplanError if a gateway of this same list has started this process, which would never end. */
export function entryReader(file: string): (config: ServerConfig) => Settings {
  const [ancestors = "", mark] = [process.env[ANCESTORS], digest(realpathSync(file), 16)];
  if (ancestors.includes(mark))
    throw new SpecplanError("invalid_call", `${quote(file)} lists its own gateway. Keep that entry in another file.`);
  return (config) => {
    const settings = settingsOf(config);
    const lost = lostRestriction(config as JsonObject);
    if (lost.length > 0) throw new Error(`${formatPath(lost)}: A gateway leaves this to its policy. Say it there.`);
    const { target } = settings;
    if (!("command" in target)) return settings;
    return { ...settings, target: { ...target, env: { ...target.env, [ANCESTORS]: `${ancestors} ${mark}` } } };
  };
}
