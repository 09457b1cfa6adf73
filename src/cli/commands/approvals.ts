import type { Command } from "commander";
import { unknownApproval } from "../../runtime/store/approvals";
import type { StoredApproval } from "../../runtime/store/types";
import { currentUser } from "../../util/io/user";
import { EXIT, print, type ExitCode } from "../output";
import { withExistingStore, type StoreCommandOptions } from "../store";
import { approvalText, printJsonList, visibleJson } from "../store-reports";

function printApproval(approval: StoredApproval, { format }: StoreCommandOptions): ExitCode {
  print(format === "json" ? visibleJson(approval) : approvalText(approval));
  return EXIT.ok;
}

export async function list(options: StoreCommandOptions): Promise<ExitCode> {
  const approvals = await withExistingStore(options, (store) => store.approvals());
  if (options.format === "json") printJsonList("approvals", approvals);
  else if (approvals.length === 0) print("No approval is waiting.");
  else approvals.forEach((approval, at) => print(`${at > 0 ? "\n" : ""}${approvalText(approval)}`));
  return EXIT.ok;
}

export async function show(id: string, _: unknown, command: Command): Promise<ExitCode> {
  const options = command.optsWithGlobals<StoreCommandOptions>();
  const approval = await withExistingStore(options, (store) => store.approval(id));
  if (approval) return printApproval(approval, options);
  throw unknownApproval(id);
}

/** Runs `approve` or `reject`. */
export async function decide(id: string, { by = currentUser() }: { by?: string }, command: Command): Promise<ExitCode> {
  const options = command.optsWithGlobals<StoreCommandOptions>();
  const decision = { approved: command.name() === "approve", by };
  return printApproval(await withExistingStore(options, (store) => store.decide(id, decision)), options);
}
