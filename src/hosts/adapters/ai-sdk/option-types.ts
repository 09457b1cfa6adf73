// The types of the options that `withPolicy` takes and returns. They are derived from the installed version of the SDK.
import type { generateText, OutputInterface, streamText, ToolLoopAgentSettings, ToolSet } from "ai";

/** The type parameter that follows the tools: the runtime context in ai 7, and the output in ai 6. */
type AfterTools<Context> = "runtimeContext" extends keyof ToolLoopAgentSettings ? Context : OutputInterface;

/** An option that several functions take has the type that the first of them gives it. */
type Merged<First, Second> = First & Omit<Second, keyof First>;

type SdkOptions<Tools extends ToolSet, Context extends Record<string, unknown>, CallOptions> = Merged<
  Merged<
    Parameters<typeof generateText<Tools, AfterTools<Context>>>[0],
    Parameters<typeof streamText<Tools, AfterTools<Context>>>[0]
  >,
  ToolLoopAgentSettings<CallOptions, Tools, AfterTools<Context>>
>;

/** The options from which the SDK's type parameters are inferred. The function that gets the options checks them. */
type Inferred =
  "model" | "tools" | "toolsContext" | "runtimeContext" | "callOptionsSchema" | "output" | "experimental_output";

/** The options that may name the session's tools too. */
type Naming = "activeTools" | "experimental_activeTools" | "toolChoice" | "prepareStep" | "experimental_prepareStep";

type StepFunction<Options> = Options extends { prepareStep?: infer Prepare } ? NonNullable<Prepare> : never;
type StepOf<Options> = StepFunction<Options> extends (step: infer Step) => unknown ? Step : never;
type ChangesOf<Options> = StepFunction<Options> extends (step: never) => infer Changes ? Awaited<Changes> : never;

interface ToolNames<Tools> {
  activeTools?: readonly ((keyof Tools & string) | (string & {}))[];
  toolChoice?: "auto" | "none" | "required" | { type: "tool"; toolName: (keyof Tools & string) | (string & {}) };
}

type StepChanges<Options, Tools> =
  (Omit<NonNullable<ChangesOf<Options>>, keyof ToolNames<Tools>> & ToolNames<Tools>) | undefined;

type PrepareStep<Options, Tools> = (
  step: StepOf<Options>,
) => StepChanges<Options, Tools> | PromiseLike<StepChanges<Options, Tools>>;

type Checked<Options, Tools> = Partial<Omit<Options, Inferred | Naming>> &
  ToolNames<Tools> & {
    experimental_activeTools?: ToolNames<Tools>["activeTools"];
    prepareStep?: PrepareStep<Options, Tools>;
    experimental_prepareStep?: PrepareStep<Options, Tools>;
  };

/** The options of `generateText`, `streamText` and `ToolLoopAgent`. */
export type PolicyOptions<Tools extends ToolSet, Context extends Record<string, unknown>, CallOptions> = {
  tools?: Tools;
  runtimeContext?: Context;
  callOptionsSchema?: ToolLoopAgentSettings<CallOptions>["callOptionsSchema"];
} & NoInfer<Checked<SdkOptions<Tools, Context, CallOptions>, Tools>>;

/** The caller's options, without those that the adapter applies itself. */
export type WithPolicy<Options> = Options extends unknown ? Omit<Options, Naming> : never;
