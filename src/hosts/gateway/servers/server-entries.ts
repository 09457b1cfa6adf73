// Reads the entries of a gateway's server list. It adds two checks to the library's reader: for settings that a gateway
// cannot enforce, and for a gateway that would start itself.
import { realpathSync } from "node:fs";
import type { ServerConfig } from "../../../runtime/mcp/config/server-list";
import { settingsOf, type ServerSettings } from "../../../runtime/mcp/config/settings";
import { SpecplanError } from "../../../util/errors";
import { digest } from "../../../util/hash";
import { formatPath, isArray, isObject, type JsonObject, type JsonPath } from "../../../util/json";
import { quote } from "../../../util/text";

/** The environment variable with a hash of the server list of each gateway among this process's ancestors. */
const ANCESTORS_VARIABLE = "SPECPLAN_GATEWAYS";
const PROMPTING_MODES: readonly unknown[] = ["prompt", "writes"];

/**
 * Finds a restriction that Codex enforces by the server's name. Behind a gateway Codex does not see that name, so the
 * restriction would be lost. Returns the setting's path, or an empty path if there is none.
 */
function unsupportedRestriction({
  default_tools_approval_mode: mode,
  tools,
  omit_tools_from: omitted,
}: JsonObject): JsonPath {
  if (PROMPTING_MODES.includes(mode)) return ["default_tools_approval_mode"];
  if (isArray(omitted) && omitted.length > 0) return ["omit_tools_from"];
  const prompting = Object.entries(isObject(tools) ? tools : {}).find(
    ([, tool]) => isObject(tool) && PROMPTING_MODES.includes(tool.approval_mode),
  );
  return prompting ? ["tools", prompting[0], "approval_mode"] : [];
}

/**
 * @throws SpecplanError if a gateway with this same server list started this process, which would repeat without end.
 */
export function serverEntryReader(file: string): (config: ServerConfig) => ServerSettings {
  const [ancestors = "", listHash] = [process.env[ANCESTORS_VARIABLE], digest(realpathSync(file), 16)];
  if (ancestors.includes(listHash))
    throw new SpecplanError("invalid_call", `${quote(file)} lists its own gateway. Keep that entry in another file.`);
  return (config) => {
    const settings = settingsOf(config);
    const unsupported = unsupportedRestriction(config as JsonObject);
    if (unsupported.length > 0)
      throw new Error(
        `${formatPath(unsupported)}: A gateway does not enforce this setting. Put the restriction in its policy.`,
      );
    const { target } = settings;
    if (!("command" in target)) return settings;
    return {
      ...settings,
      target: { ...target, env: { ...target.env, [ANCESTORS_VARIABLE]: `${ancestors} ${listHash}` } },
    };
  };
}
