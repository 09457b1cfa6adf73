import { execFileSync } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { open } from "node:fs/promises";
import { createServer, type AddressInfo } from "node:net";
import { join } from "node:path";
import { ROOT, until, write } from "../../../support/files";
import { ALLOWED, blocked, failed, HookUser, shellEvent } from "../../../support/hook-processes";

const MIB = 1024 * 1024;
const WITHOUT_RESIDENT = { SPECPLAN_HOOK_RESIDENT: "0" };

const denying = (when: object, message: string, more: object = {}) => ({
  ...more,
  phase: "call",
  rules: [{ name: "test/deny", description: "A test.", when, event: { type: "deny", params: { message } } }],
});
const noProgram = (program: string) => denying({ "action.command": { runs: program } }, `No ${program}.`);
const atMost = (limit: number) =>
  denying({ count: { greaterThan: limit } }, "Too many.", { facts: { count: { type: "number", calls: "*" } } });

let user: HookUser;
beforeEach(() => (user = new HookUser()));

const withRules = (rules: object) => ["claude", "--rules", write(user.path("policy/rules.json"), rules)];
const together = <Result>(count: number, job: () => Promise<Result>) => Promise.all(Array.from({ length: count }, job));
const ended = (pid: number) => until(() => !user.residents().includes(pid));
const socketIn = (folder: string) =>
  join(
    folder,
    fs.readdirSync(folder).find((name) => name.endsWith(".sock"))!,
  );

async function start(args = ["claude"], env?: Record<string, string>) {
  expect(await user.hook(args, { env })).toEqual(ALLOWED);
  expect(user.residents()).toHaveLength(1);
  return user.residents()[0]!;
}

/** Runs first calls at the same time, and gives every resident that was seen meanwhile. */
async function race(count: number) {
  const seen = new Set<number>();
  const look = () => user.residents().forEach((pid) => seen.add(pid));
  const timer = setInterval(look, 50);
  const replies = await together(count, () => user.hook(["claude"])).finally(() => clearInterval(timer));
  expect(replies).toEqual(Array(count).fill(ALLOWED));
  look();
  return [...seen];
}

/** A step file whose reader blocks, because it is a pipe. */
function blockingStep() {
  fs.rmSync(user.path("step.json"), { force: true });
  execFileSync("mkfifo", [user.path("step.json")]);
}

describe("starting", () => {
  test("concurrent first calls start one resident", async () => {
    expect(await race(10)).toHaveLength(1);
    expect(fs.readdirSync(user.sockets)).toHaveLength(2);
  });

  test("after kill -9, concurrent calls start one new resident, even if a stale lock is left too", async () => {
    const pid = await start();
    process.kill(pid, "SIGKILL");
    await ended(pid);
    fs.linkSync(socketIn(user.sockets), `${socketIn(user.sockets)}+`);
    expect(await race(10)).toHaveLength(1);
    expect(fs.readdirSync(user.sockets)).toHaveLength(2);
  });

  test("other folders and variables share a resident, and other flags do not", async () => {
    const args = withRules(noProgram("curl"));
    const pid = await start(args);
    const input = shellEvent("curl example.com");
    const env = { PATH: "/nowhere", CLAUDE_PROJECT_DIR: user.root };
    expect(await user.hook(args, { input, env, cwd: user.path("tmp") })).toEqual(blocked("No curl."));
    const relative = ["claude", "--rules=rules.json"];
    expect(await user.hook(relative, { input, cwd: user.path("policy") })).toEqual(blocked("No curl."));
    expect(user.residents()).toEqual([pid]);

    write(user.path("project/rules.json"), noProgram("wget"));
    expect(await user.hook(relative, { input })).toEqual(ALLOWED);
    expect(user.residents()).toHaveLength(2);
  });

  test("residentStatus finds a running resident, and starts none", async () => {
    const program = `require(process.argv[1]).residentStatus("claude", {}).then((found) => console.log(found?.pid))`;
    const args = ["-e", program, join(ROOT, "dist/cli/hook/resident.js")];
    const status = () => execFileSync(process.execPath, args, { env: user.env, encoding: "utf8" });
    expect([status(), user.residents()]).toEqual(["undefined\n", []]);
    const pid = await start();
    expect(status()).toBe(`${pid}\n`);
  });

  test("a resident does not inherit its first caller's variables", async () => {
    const marks = user.path("marks");
    const preload = write(user.path("preload.cjs"), `require("fs").appendFileSync(${JSON.stringify(marks)}, "x")`);
    await start(["claude"], { NODE_OPTIONS: `--require ${preload}` });
    expect(fs.readFileSync(marks, "utf8")).toBe("x");
  });

  test("each event has its own caller's project", async () => {
    const project = user.path("tmp");
    const args = withRules(denying({ "action.project": fs.realpathSync(project) }, "Not here."));
    await start(args, { CLAUDE_PROJECT_DIR: user.path("project") });
    const input = shellEvent("ls", { session_id: "other" });
    expect(await user.hook(args, { input, env: { CLAUDE_PROJECT_DIR: project } })).toEqual(blocked("Not here."));
    expect(user.residents()).toHaveLength(1);
  });

  test("a store's password is not in the resident's command line, or in an error", async () => {
    // An event that the hook does not act on needs no working store.
    const input = JSON.stringify({ hook_event_name: "Notification" });
    const server = createServer((connection) => connection.destroy()).unref();
    await once(server.listen(0, "127.0.0.1"), "listening");
    const address = `user:hunter2@127.0.0.1:${(server.address() as AddressInfo).port}`;
    const env = { SPECPLAN_STORE: `redis://${address}` };
    expect(await user.hook(["claude"], { input, env })).toEqual(ALLOWED);
    expect(user.residentLines()).toEqual([[expect.any(Number), expect.not.stringContaining("hunter2")]]);
    const reply = await user.hook(["claude", "--store", `rdis://${address}`]);
    expect(reply).toEqual(failed("must be a folder"));
    expect(reply.stderr).not.toContain("hunter2");
    server.close();
  });
});

describe("the socket", () => {
  const temporarySockets = () => user.path(`tmp/specplan-hook-${process.geteuid!()}`);

  test("only its user can reach it", async () => {
    await start();
    expect(fs.statSync(user.sockets).mode & 0o777).toBe(0o700);
    expect(fs.statSync(socketIn(user.sockets)).mode & 0o777).toBe(0o600);
  });

  const spoilers: Record<string, (folder: string) => void> = {
    "open to others": (folder) => fs.chmodSync(folder, 0o755),
    "a symlink": (folder) => {
      fs.renameSync(folder, `${folder}-real`);
      fs.symlinkSync(`${folder}-real`, folder);
    },
    ...(process.geteuid!() === 0 && { "another user's": (folder: string) => fs.chownSync(folder, 12345, 12345) }),
  };
  test.each(Object.keys(spoilers))("a folder that is %s is not used", async (name) => {
    const first = await start();
    spoilers[name]!(user.sockets);
    await ended(first);
    const second = await start();
    expect(user.residentLines()[0]![1]).toContain(temporarySockets());
    expect(fs.readdirSync(user.sockets)).toEqual([]);

    spoilers[name]!(temporarySockets());
    await ended(second);
    expect(await user.hook(["claude"])).toEqual(ALLOWED);
    expect(user.residents()).toEqual([]);
  });

  test("its path may be long", async () => {
    const env = { XDG_STATE_HOME: user.path("long-name-".repeat(15)) };
    const pid = await start(["claude"], env);
    expect(await start(["claude"], env)).toBe(pid);
    expect(fs.statSync(socketIn(join(env.XDG_STATE_HOME, "specplan-hook/sockets"))).isSocket()).toBe(true);
  });

  test("it is in the temporary folder if the home cannot be written", async () => {
    const env = { HOME: write(user.path("a-file"), ""), XDG_STATE_HOME: "" };
    const args = ["claude", "--store", user.path("store")];
    const pid = await start(args, env);
    expect(await start(args, env)).toBe(pid);
    expect(user.residentLines()[0]![1]).toContain(temporarySockets());
  });
});

describe("ending", () => {
  test("an idle resident ends, and leaves no file", async () => {
    expect(await user.hook(["claude"], { env: { SPECPLAN_HOOK_IDLE: "1" } })).toEqual(ALLOWED);
    await until(() => user.residents().length === 0);
    expect(fs.readdirSync(user.sockets)).toEqual([]);
  });

  test("calls that meet a resident as it ends are each counted once", async () => {
    const [args, env] = [withRules(atMost(8)), { SPECPLAN_HOOK_IDLE: "0.001" }];
    for (let round = 0; round < 4; round++) {
      expect(await together(2, () => user.hook(args, { env }))).toEqual([ALLOWED, ALLOWED]);
      await new Promise((done) => setTimeout(done, 300 + 50 * round));
    }
    expect(await user.hook(args, { env })).toEqual(blocked("Too many."));
  });

  test.each<[string, (pid: number) => void]>([
    ["its socket is removed", () => fs.rmSync(socketIn(user.sockets))],
    ["its folder is removed", () => fs.rmSync(user.sockets, { recursive: true })],
    ["it gets SIGTERM", (pid) => process.kill(pid)],
  ])("a resident ends when %s", async (_, act) => {
    const pid = await start();
    act(pid);
    await ended(pid);
    expect(await start()).not.toBe(pid);
  });

  test("a store that is deleted and made again is followed", async () => {
    const args = withRules(atMost(2));
    const pid = await start(args);
    expect(await user.hook(args)).toEqual(ALLOWED);
    fs.rmSync(user.store, { recursive: true });
    expect(await user.hook(args, { env: WITHOUT_RESIDENT })).toEqual(ALLOWED);
    expect(await user.hook(args)).toEqual(ALLOWED);
    expect(await user.hook(args)).toEqual(blocked("Too many."));
    await ended(pid);
  });

  test("a reinstall under the same version replaces the resident", async () => {
    const install = (names: string[]) => {
      for (const name of names) {
        fs.rmSync(user.path(`package/${name}`), { recursive: true, force: true });
        fs.cpSync(join(ROOT, name), user.path(`package/${name}`), { recursive: true });
      }
    };
    install(["dist", "rules", "package.json"]);
    fs.symlinkSync(join(ROOT, "node_modules"), user.path("package/node_modules"));
    const main = user.path("package/dist/cli/main.js");
    expect(await user.hook(["claude"], { main })).toEqual(ALLOWED);
    const [pid] = user.residents();

    install(["dist"]);
    const newCode = `exports.Hook.prototype.answer = async () => ({ stdout: "new", stderr: "", exitCode: 0 });`;
    fs.appendFileSync(user.path("package/dist/hosts/hook/hook.js"), `\n${newCode}`);
    expect(await user.hook(["claude"], { main })).toEqual({ ...ALLOWED, stdout: "new" });
    await ended(pid!);

    for (const file of ["hosts/hook/hook.js", "cli/hook/event.js"]) {
      install(["dist"]);
      fs.rmSync(user.path(`package/dist/${file}`));
      expect(await user.hook(["claude"], { main })).toEqual(failed("Cannot find module"));
    }
  });
});

describe("failures", () => {
  const env = { SPECPLAN_HOOK_TIMEOUT: "8" };
  const withStep = () => ["claude", "--step", write(user.path("step.json"), {})];

  test("a resident that does not greet is replaced, and the call is still judged", async () => {
    const pid = await start();
    process.kill(pid, "SIGSTOP");
    expect(await user.hook(["claude"], { env: { SPECPLAN_HOOK_TIMEOUT: "15" } })).toEqual(ALLOWED);
    await ended(pid);
  });

  test("a resident that hangs on an event is killed, and the call is blocked", async () => {
    const args = withStep();
    const pid = await start(args);
    blockingStep();
    expect(await user.hook(args, { env })).toEqual(failed("not judged within 8 s"));
    await ended(pid);
  });

  test("an event whose resident dies is blocked, and is not sent again", async () => {
    const args = withStep();
    const pid = await start(args);
    blockingStep();
    const reply = user.hook(args);
    // This resolves once the resident has opened the pipe.
    const pipe = await open(user.path("step.json"), "w");
    process.kill(pid, "SIGKILL");
    expect(await reply).toEqual(failed("ended before it answered"));
    await pipe.close();
    expect(user.residents()).toEqual([]);
  });

  test("with no resident, a judgement that blocks still ends at the deadline", async () => {
    const args = withStep();
    blockingStep();
    const { code, ...output } = await user.hook(args, { env: { ...env, ...WITHOUT_RESIDENT } });
    expect(output).toEqual({ stdout: "", stderr: expect.stringContaining("not judged within 8 s") });
    expect([2, "SIGKILL"]).toContain(code);
  });

  test("an event above the limit is refused", async () => {
    expect(await user.hook(["claude"], { input: Buffer.alloc(129 * MIB, " ") })).toEqual(failed("larger than 128 MiB"));
  });
});

describe.each([
  ["a resident", {}, 1],
  ["no resident", WITHOUT_RESIDENT, 0],
])("with %s", (_, env, residents) => {
  test("the next event follows a change of the policy", async () => {
    const run = (args: string[]) => user.hook(args, { input: shellEvent("curl example.com"), env });
    expect(await run(withRules(noProgram("wget")))).toEqual(ALLOWED);
    const pids = user.residents();
    expect(await run(withRules(noProgram("curl")))).toEqual(blocked("No curl."));
    expect(await run(withRules({ rules: 1 }))).toEqual(failed("rules.json"));
    expect(await run(withRules(noProgram("wget")))).toEqual(ALLOWED);
    expect(user.residents()).toEqual(pids);
    expect(pids).toHaveLength(residents);
  });

  test("parallel calls keep to a limit", async () => {
    const args = withRules(atMost(3));
    const replies = await together(6, () => user.hook(args, { env }));
    replies.sort((a, b) => a.stdout.length - b.stdout.length);
    expect(replies).toEqual([...Array(3).fill(ALLOWED), ...Array(3).fill(blocked("Too many."))]);
  });

  test("a large output comes back whole", async () => {
    const event = { type: "redact", params: { kinds: ["email"] } };
    const rule = { name: "test/mask", description: "A test.", when: { "action.kind": "shell" }, event };
    const text = "größer 🙂 ".repeat(MIB);
    const tool_response = { stdout: `${text}ann@example.com`, stderr: "" };
    const input = shellEvent("ls", { hook_event_name: "PostToolUse", tool_response });
    const { code, stdout } = await user.hook(withRules({ phase: "result", rules: [rule] }), { input, env });
    const output: string = JSON.parse(stdout).hookSpecificOutput.updatedToolOutput.stdout;
    expect([code, output.startsWith(text), output.includes("ann@")]).toEqual([0, true, false]);
  });
});
