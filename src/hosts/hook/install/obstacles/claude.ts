// The settings that keep Claude Code from running a hook.
import { toArray } from "../../../../util/json";
import { decidedAs, managedOnly, turnedOff, type FindObstacles } from "./obstacle";

export const claudeObstacles: FindObstacles = ({ settings }, stack) => {
  const managed = stack.filter(({ scope }) => scope === "managed");
  const isManaged = settings.scope === "managed";
  // A `false` in one scope does not undo a `true` in another.
  const disabling = (isManaged ? managed : stack).filter(({ value }) => value.disableAllHooks === true);
  const problems = disabling.map((file) => turnedOff(file, "disableAllHooks", true));
  if (isManaged) return problems;

  const exclusive = decidedAs(managed, "allowManagedHooksOnly", true);
  const pluginsOnly = managed.find(({ value }) =>
    toArray(value.strictPluginOnlyCustomization).some((part) => part === true || part === "hooks"),
  );
  if (exclusive) problems.push(managedOnly(exclusive, "allowManagedHooksOnly"));
  if (pluginsOnly) problems.push(managedOnly(pluginsOnly, "strictPluginOnlyCustomization"));
  return problems;
};
