// The types of the options that `withPolicy` takes and returns. They are derived from the installed version of the SDK.
import type { generateText, LanguageModel, OutputInterface, streamText, ToolLoopAgentSettings, ToolSet } from "ai";

/** The type parameter that follows the tools: the runtime context in ai 7, and the output in ai 6. */
type AfterTools<Context> = "runtimeContext" extends keyof ToolLoopAgentSettings ? Context : OutputInterface;

/** An option that several functions take has the type that the first of them gives it. */
type Merged<First, Second> = First & Omit<Second, keyof First>;

/** The SDK's type parameters are inferred from these options, and the union of model ids is too large to intersect. */
type Untyped =
  "model" | "tools" | "toolsContext" | "runtimeContext" | "callOptionsSchema" | "output" | "experimental_output";

type SdkOptions<Tools extends ToolSet, Context extends Record<string, unknown>, CallOptions> = Merged<
  Merged<
    Omit<Parameters<typeof streamText<Tools, AfterTools<Context>>>[0], Untyped>,
    Omit<Parameters<typeof generateText<Tools, AfterTools<Context>>>[0], Untyped>
  >,
  Omit<ToolLoopAgentSettings<CallOptions, Tools, AfterTools<Context>>, Untyped>
>;

/** The options that may name the session's tools too. */
type Naming = "activeTools" | "experimental_activeTools" | "toolChoice" | "prepareStep" | "experimental_prepareStep";

type StepFunction<Options> = Options extends { prepareStep?: infer Prepare } ? NonNullable<Prepare> : never;
type StepOf<Options> = StepFunction<Options> extends (step: infer Step) => unknown ? Step : never;
type ChangesOf<Options> = StepFunction<Options> extends (step: never) => infer Changes ? Awaited<Changes> : never;

interface ToolNames<Tools> {
  activeTools?: readonly ((keyof Tools & string) | (string & {}))[];
  toolChoice?: "auto" | "none" | "required" | { type: "tool"; toolName: (keyof Tools & string) | (string & {}) };
}

/** As `LanguageModel`, without the large union of model ids. */
type AnyModel = string | Exclude<LanguageModel, string>;

type StepChanges<Options, Tools> =
  | (Omit<NonNullable<ChangesOf<Options>>, keyof ToolNames<Tools> | "model"> & ToolNames<Tools> & { model?: AnyModel })
  | undefined;

type PrepareStep<Options, Tools> = (
  step: StepOf<Options>,
) => StepChanges<Options, Tools> | PromiseLike<StepChanges<Options, Tools>>;

/**
 * The options that only the adapter gets are checked here. The others are typed only so that their callbacks are
 * inferred, and `object` lets them pass even if `Tools` is generic. The SDK's function checks them.
 */
type Typed<Options, Tools> = (Partial<Omit<Options, Naming>> | object) &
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
} & NoInfer<Typed<SdkOptions<Tools, Context, CallOptions>, Tools>>;

/** The caller's options, without those that the adapter applies itself. */
export type WithPolicy<Options> = Options extends unknown ? Omit<Options, Naming | "toolApproval"> : never;
