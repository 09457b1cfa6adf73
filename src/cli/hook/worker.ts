// Judges an event in the hook's own process. The work has a thread of its own, so that the deadline can interrupt it.
import { once } from "node:events";
import { join } from "node:path";
import { Worker } from "node:worker_threads";
import type { HookCaller, HookReply } from "../../hosts/hook/reply";
import type { HookConfiguration } from "./configuration";

export interface WorkerJob {
  readonly configuration: HookConfiguration;
  readonly input: string;
  readonly caller: HookCaller;
}

export interface WorkerRun {
  readonly reply: Promise<HookReply>;
  /** Stays pending while the thread is blocked in a system call. */
  stop(): Promise<unknown>;
}

export function judgeInWorker(job: WorkerJob): WorkerRun {
  // The thread has a resident's environment. As with a resident, what it prints is dropped.
  const options = { workerData: job, env: job.configuration.env, stdout: true, stderr: true };
  const worker = new Worker(join(__dirname, "worker-main.js"), options);
  return { reply: once(worker, "message").then(([reply]) => reply as HookReply), stop: () => worker.terminate() };
}
