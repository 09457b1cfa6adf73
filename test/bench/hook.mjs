// A coding agent's hook: a new process for each event. CC_SAFETY_NET may give the path of that program, to time it too.
import { spawnSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { readFileSync, realpathSync, rmSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { ms, newFolder, report, sideBySide } from "./measure.mjs";

const CLI = fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url));
const ALLOWED = "npm test && git status --short";
const QUESTIONED = "git -C app push --force";

export async function hook() {
  const [home, project] = [newFolder(), newFolder()];
  const env = { PATH: process.env.PATH, HOME: home, XDG_STATE_HOME: home, CLAUDE_PROJECT_DIR: project };
  const sockets = join(home, "specplan-hook/sockets");
  spawnSync(process.execPath, [CLI, "hook", "install", "claude"], { cwd: project, env });
  const { hooks } = JSON.parse(readFileSync(join(home, ".claude/settings.json"), "utf8"));
  const installed = hooks.PreToolUse[0].hooks[0].command;

  const eventOf = (command, fields) => ({
    session_id: "bench",
    cwd: project,
    hook_event_name: "PreToolUse",
    tool_name: "Bash",
    tool_use_id: randomUUID(),
    tool_input: { command },
    ...fields,
  });
  /** Runs a command through the shell, as the clients do, and checks the verdict. */
  function run(line, event, variables) {
    const options = { input: JSON.stringify(event), cwd: project, env: { ...env, ...variables }, encoding: "utf8" };
    const { status, stdout, stderr } = spawnSync("/bin/sh", ["-c", line], options);
    if (status !== 0 || (stdout !== "") !== (event.tool_input.command === QUESTIONED))
      throw new Error(`${line} gave ${status}: ${stdout}${stderr}`);
  }
  async function compare(jobs, rounds) {
    const bare = () => run(`'${process.execPath}' -e ''`, eventOf(""));
    const [base, ...times] = await sideBySide([bare, ...jobs.map(({ job }) => job)], { rounds, warmUp: rounds / 4 });
    jobs.forEach(({ work, most }, at) =>
      report(`${work}, against bare node`, `${ms(times[at])} / ${ms(base)}`, times[at] / base, { most }),
    );
  }

  let call;
  const after = { hook_event_name: "PostToolUse", tool_response: { stdout: "ok\n".repeat(1000), stderr: "" } };
  const warm = [
    { work: "Warm hook, before an allowed call", job: () => run(installed, (call = eventOf(ALLOWED))), most: 2 },
    { work: "Warm hook, after that call", job: () => run(installed, { ...call, ...after }), most: 2 },
    { work: "Warm hook, before a force push", job: () => run(installed, eventOf(QUESTIONED)), most: 2 },
  ];
  if (process.env.CC_SAFETY_NET) {
    const peer = `'${process.execPath}' '${realpathSync(process.env.CC_SAFETY_NET)}' hook --coding-cli`;
    warm.push(
      { work: "cc-safety-net, before an allowed call", job: () => run(peer, eventOf(ALLOWED)) },
      { work: "cc-safety-net, before a force push", job: () => run(peer, eventOf(QUESTIONED)) },
    );
  }
  await compare(warm, 60);

  // A resident ends when its socket is removed.
  const stopResident = () => rmSync(sockets, { recursive: true, force: true });
  const noResident = { SPECPLAN_HOOK_RESIDENT: "0" };
  const cold = [
    { work: "Hook that starts the resident", job: () => (stopResident(), run(installed, eventOf(ALLOWED))) },
    { work: "Hook with no resident", job: () => run(installed, eventOf(ALLOWED), noResident) },
  ];
  await compare(cold, 12);
  stopResident();
}
