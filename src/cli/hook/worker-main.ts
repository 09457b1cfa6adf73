// The program of the thread that judges an event when there is no resident.
import { parentPort, workerData } from "node:worker_threads";
import { Hook } from "../../hosts/hook/hook";
import { hookOptions } from "./options";
import type { WorkerJob } from "./worker";

async function judge({ configuration, input, caller }: WorkerJob): Promise<void> {
  const hook = new Hook(hookOptions(configuration));
  const reply = await hook.answer(input, caller);
  await hook.close();
  parentPort!.postMessage(reply);
}

void judge(workerData as WorkerJob);
