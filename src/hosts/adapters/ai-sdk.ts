// The adapter for the Vercel AI SDK.
import { installGlobalRequire } from "../../util/io/bundling";

const removeGlobalRequire = installGlobalRequire();

import type { ToolSet } from "ai";
import type { Session } from "../../runtime/session/session";
import { SpecplanError } from "../../util/errors";
import type { PolicyOptions, WithPolicy } from "./ai-sdk/option-types";
import { Run } from "./ai-sdk/run";
import type { Settings } from "./ai-sdk/sdk-types";
import { checkAdapterOptions, withHints, type AdapterOptions } from "./shared/options";

export { withHints, type AdapterOptions, type PolicyOptions, type WithPolicy };

/** The arguments of a `prepareCall`, with the caller's own settings in place of those that the adapter replaced. */
function withoutOverrides(call: Settings, overrides: Settings, given: Settings): Settings {
  const entries = (Object.keys(call) as (keyof Settings)[]).flatMap((key) => {
    if (!(key in overrides) || call[key] !== overrides[key]) return [[key, call[key]]];
    return key in given ? [[key, given[key]]] : [];
  });
  return Object.fromEntries(entries) as Settings;
}

/**
 * Returns a copy of the options of `generateText`, `streamText` or `ToolLoopAgent` with the session's policy applied.
 * Like the session, the copy is for one conversation.
 *
 * @example
 * const session = createSession({ planner });
 * const { text } = await generateText(await withPolicy(session, { model, tools, prompt, stopWhen: stepCountIs(20) }));
 */
export async function withPolicy<
  Options extends object,
  Tools extends ToolSet = ToolSet,
  Context extends Record<string, unknown> = Record<string, unknown>,
  CallOptions = never,
>(
  session: Session,
  options: Options & PolicyOptions<Tools, Context, CallOptions>,
  adapterOptions?: AdapterOptions,
): Promise<WithPolicy<Options>> {
  checkAdapterOptions(adapterOptions);
  if ("generate" in options)
    throw new SpecplanError(
      "invalid_call",
      "Wrap an agent's settings: new ToolLoopAgent(await withPolicy(session, settings)).",
    );
  const given = options as Settings;
  const overrides: Settings = {
    ...(await Run.overridesFor(session, given, adapterOptions)),
    // Only a `ToolLoopAgent` calls this, once for each run. Each run thus has its own tools and plans.
    async prepareCall(call) {
      const original = withoutOverrides(call, overrides, given);
      const prepared = (await given.prepareCall?.(original)) ?? original;
      return { ...prepared, ...(await Run.overridesFor(session, prepared, adapterOptions)) };
    },
  };
  return { ...given, ...overrides } as WithPolicy<Options>;
}

removeGlobalRequire();
