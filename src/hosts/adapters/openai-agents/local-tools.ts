// The shell, patch and computer tools. The provider defines their calls, but this process runs them, so each call can
// pass the policy on its way to the program's shell, editor or computer.
import type {
  ApplyPatchOperation,
  ApplyPatchTool,
  ComputerTool,
  Editor,
  RunContext,
  RunToolApprovalItem,
  ShellAction,
  ShellResult,
  ShellTool,
  Tool,
} from "@openai/agents";
import type { JsonObject } from "../../../util/json";
import type { FrameworkCall, StartedCall } from "../shared/types";
import { isResumed, mustPause } from "./approvals";
import { gatedComputer } from "./computer";
import { completingErrors, textOfReply } from "./outputs";
import type { LocalCall, LocalGate, Plan } from "./types";

export type LocalTool = ShellTool | ApplyPatchTool | ComputerTool;

export const isLocalTool = (tool: Tool): tool is LocalTool =>
  tool.type === "apply_patch" || tool.type === "computer" || (tool.type === "shell" && tool.shell !== undefined);

const [TEXT, NUMBER] = [{ type: "string" }, { type: "number" }];
const objectOf = (properties: JsonObject): JsonObject => ({ type: "object", properties });

/** The arguments that the rules see. */
export const LOCAL_SCHEMAS: Readonly<Record<LocalTool["type"], JsonObject>> = {
  shell: objectOf({ commands: { type: "array", items: TEXT }, timeoutMs: NUMBER, maxOutputLength: NUMBER }),
  apply_patch: objectOf({ type: TEXT, path: TEXT, diff: TEXT, moveTo: TEXT }),
  computer: objectOf({ actions: { type: "array", items: { type: "object" } } }),
};

const gates = new WeakMap<object, LocalToolGate>();

/** A shell, editor or computer does not get the call's id, so its gate takes the call from the SDK's event. */
export function onToolStart(runContext: RunContext, tool: object, call: LocalCall): void {
  const gate = gates.get(tool);
  if (gate) gate.current = { runContext, call };
}

/** Gates one tool in one run. The SDK runs such a tool's calls one after the other. */
export class LocalToolGate implements LocalGate {
  /** The tool to give to the SDK. */
  readonly tool: LocalTool;
  current: LocalGate["current"];

  /** @param plan The plan of the latest turn that showed the tool. */
  constructor(
    private readonly native: LocalTool,
    public plan: Plan,
  ) {
    if (native.type === "computer") this.tool = gatedComputer(native, this);
    else if (native.type === "shell")
      this.tool = this.#withApprovals({ ...native, shell: this.#shell(native) } as ShellTool);
    else this.tool = this.#withApprovals({ ...native, editor: this.#editor(native.editor) });
    gates.set(this.tool, this);
  }

  callOf(id: string | undefined, args: object): FrameworkCall {
    const call = { id, name: this.native.name, arguments: args };
    return this.plan.shownTool(call.name)?.inputSchema ? call : { ...call, parsed: { value: args } };
  }

  async admit(args: object): Promise<StartedCall | string> {
    const { runContext, call } = this.current ?? {};
    const started = await this.plan.admit({
      ...this.callOf(call?.callId, args),
      cutOff: call?.status === "incomplete",
      isResumed: runContext && isResumed(this.plan, runContext, this.native.name, call?.callId),
    });
    return started.refusal ? textOfReply(this.plan, started.refusal) : started;
  }

  /** The tool's `onApproval` answers the tool's own check. Its yes must not end a wait for the policy's approval. */
  #withApprovals<T extends ShellTool | ApplyPatchTool>(tool: T): T {
    const { needsApproval, onApproval } = tool;
    let [isOwn, waits] = [false, false];
    return {
      ...tool,
      needsApproval: async (runContext: RunContext, args: object, id?: string) => {
        const call = this.callOf(id, args);
        waits = await mustPause(this.plan, call);
        const final = call.parsed ?? (await this.plan.parse(call));
        isOwn = await needsApproval(runContext, (final?.value ?? args) as never, id);
        return isOwn || waits;
      },
      onApproval:
        onApproval &&
        (async (runContext: RunContext, item: RunToolApprovalItem) => {
          const decision = isOwn ? await onApproval(runContext, item) : undefined;
          return decision && !(waits && decision.approve) ? decision : {};
        }),
    };
  }

  #shell({ shell }: ShellTool): ShellTool["shell"] {
    const run = async (action: ShellAction): Promise<ShellResult> => {
      const started = await this.admit(action);
      if (typeof started === "string")
        return { output: [{ stdout: "", stderr: started, outcome: { type: "exit", exitCode: null } }] };
      const result = await completingErrors(started, () => shell!.run(started.input as ShellAction));
      const { output = [] } = result;
      const change = await started.complete({
        result: output.flatMap(({ stdout, stderr }) => [stdout, stderr].filter(Boolean)).join("\n"),
        isUnfinished: output.some(({ outcome }) => outcome.type !== "exit" || outcome.exitCode !== 0),
      });
      if (!change) return result;
      const masked = {
        ...result,
        providerData: change.mask(result.providerData),
        output: output.map(({ outcome, ...rest }) => ({ ...change.mask(rest), outcome })),
      };
      if (!change.isWithheld && !change.isTruncated) return masked;
      const outcome = output.at(-1)?.outcome ?? { type: "exit", exitCode: null };
      return { ...(!change.isWithheld && masked), output: [{ stdout: change.text, stderr: "", outcome }] };
    };
    return { run };
  }

  #editor(editor: Editor): Editor {
    const gated =
      (method: keyof Editor) =>
      async (operation: ApplyPatchOperation, context?: Parameters<Editor["createFile"]>[1]) => {
        const started = await this.admit(operation);
        if (typeof started === "string") return { status: "failed" as const, output: started };
        const result = await completingErrors(started, () => editor[method](started.input as never, context));
        const { status, output = "" } = result ?? {};
        const change = await started.complete({
          result: output,
          ...(status === "failed" && { error: new Error(output) }),
        });
        if (!change) return result;
        if (change.isWithheld || change.isTruncated) return { status, output: textOfReply(this.plan, change) };
        return result && { ...result, output: change.mask(result.output) };
      };
    return { createFile: gated("createFile"), updateFile: gated("updateFile"), deleteFile: gated("deleteFile") };
  }
}
