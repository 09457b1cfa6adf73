// What `admit` gives to a host that runs tools itself, and what `complete` takes back. All of it is plain JSON, so a
// call can be completed in another process, or over HTTP.
import type { DenialCode } from "../../core/plan/authorize";
import type { Entry } from "../../core/plan/entries";
import type { Reason } from "../../core/policy/terms";
import { CALLERS, type Caller } from "../../core/step/types";
import { describeProblem, SpecplanError } from "../../util/errors";
import { compact } from "../../util/json";
import { BOOLEAN, closed, OBJECT, STRING, validator } from "../../util/validate";
import type { StoredApproval } from "../store/types";
import type { AdmissionRequest, AdmittedCall } from "./admission";
import { isRefusal, type CallRefusal, type Permit } from "./judge";

interface AdmissionFields {
  /** The call's `id`, or a random id if the call had none. */
  readonly callId: string;
  readonly name: string;
  readonly namespace?: string;
  readonly caller: Caller;
  /** The revision of the policy that gave the verdict. */
  readonly revision: string;
}

/** The call is in the history. Run its tool now, and then pass this object to `complete`. */
export interface AllowedCall extends AdmissionFields {
  readonly decision: "allow";
  /** Unique to this admission, unlike `callId`, which a model may use again. */
  readonly admissionId: string;
  readonly entry: Entry;
  /** The final arguments. Run the tool with exactly these. */
  readonly arguments: Record<string, unknown>;
  /** The rules that asked, if a person has approved the call. */
  readonly reasons?: readonly Reason[];
  /** The stored approval that the call has used. */
  readonly approval?: StoredApproval;
}

/** The call waits for a stored approval. Admit the same call again once the approval is decided. */
export interface WaitingCall extends AdmissionFields {
  readonly decision: "ask";
  /** The text for the model. */
  readonly message: string;
  readonly approval: StoredApproval;
}

/** The call must not run. */
export interface DeniedCall extends AdmissionFields {
  readonly decision: "deny";
  readonly code: DenialCode;
  /** The text for the model. */
  readonly message: string;
  /** The rule that denied the call, or that asked for an approval which was not given. */
  readonly reason?: Reason;
  /** The stored approval, if a person has rejected the call. */
  readonly approval?: StoredApproval;
}

/** The answer of `admit`. Run the tool only if `decision` is `allow`. */
export type Admission = AllowedCall | WaitingCall | DeniedCall;

/** What came of an allowed call: the tool's `result`, or the `error` that it threw. */
export interface CallOutcome {
  /** A string, any JSON value or an MCP result. */
  readonly result?: unknown;
  readonly error?: unknown;
  /** False if the tool certainly did not start. The call then leaves the history. */
  readonly ran?: boolean;
}

export function admissionOf(request: AdmissionRequest, outcome: AdmittedCall | CallRefusal): Admission {
  const { call, context, admissionId } = request;
  const { plan, approval } = outcome;
  const { callId, caller } = context;
  const namespace = call.namespace ?? undefined;
  const common = { callId, name: call.name, namespace, caller, revision: plan.revision, approval };
  if (!isRefusal(outcome)) {
    const { entry, arguments: args, reasons } = outcome.verdict;
    return compact({ decision: "allow", ...common, admissionId: admissionId!, entry, arguments: args, reasons });
  }
  const { verdict, message } = outcome;
  if (approval?.status === "pending") return compact({ decision: "ask", ...common, message, approval });
  const code = verdict.decision === "deny" ? verdict.code : "refused";
  return compact({ decision: "deny", ...common, code, message, reason: verdict.reason });
}

export function verdictOf({ entry, arguments: args, reasons }: AllowedCall): Permit {
  return reasons?.length
    ? { decision: "ask", entry, arguments: args, reason: reasons[0], reasons }
    : { decision: "allow", entry, arguments: args };
}

const validateCompletion = validator(
  closed(
    {
      call: {
        ...OBJECT,
        properties: {
          decision: { enum: ["allow"] },
          admissionId: STRING,
          callId: STRING,
          name: STRING,
          caller: { enum: CALLERS },
          revision: STRING,
          entry: { ...OBJECT, properties: { key: STRING }, required: ["key"] },
          arguments: OBJECT,
          reasons: { type: "array", items: OBJECT },
          approval: OBJECT,
        },
        required: ["decision", "admissionId", "callId", "name", "caller", "revision", "entry", "arguments"],
      },
      outcome: closed({ result: {}, error: {}, ran: BOOLEAN }),
    },
    ["call", "outcome"],
  ),
);

/** @throws SpecplanError unless `call` is an allowed call, as `admit` gives it, and `outcome` is a `CallOutcome`. */
export function checkCompletion(call: unknown, outcome: unknown): void {
  const [problem] = validateCompletion({ call, outcome });
  if (!problem) return;
  throw new SpecplanError(
    "invalid_call",
    `complete takes a call that admit has allowed, and { result } or { error }. ${describeProblem(problem)}`,
  );
}
