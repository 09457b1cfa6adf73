// Starts a real Valkey or Redis server, for tests and for the benchmark. It is CommonJS so that both can load it.
const { spawn } = require("node:child_process");
const { once } = require("node:events");
const { existsSync, mkdtempSync, rmSync } = require("node:fs");
const { createServer } = require("node:net");
const { tmpdir } = require("node:os");
const { delimiter, join } = require("node:path");

const onPath = process.env.PATH.split(delimiter).flatMap((folder) =>
  ["valkey-server", "redis-server"].map((name) => join(folder, name)),
);

/** The path of the server's program, or "" if it is not installed. */
const VALKEY = process.env.VALKEY ?? onPath.find(existsSync) ?? "";

async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

/**
 * Starts a server on a free loopback port, which saves each write before it answers. Call `stop` when done.
 *
 * @param {string[]} settings More arguments for the server, such as `["--requirepass", "secret"]`.
 */
async function startValkey(settings = []) {
  const folder = mkdtempSync(join(tmpdir(), "specplan-valkey-"));
  const port = await freePort();
  const args = ["--bind", "127.0.0.1", "--port", String(port), "--dir", folder, "--save", ""];
  args.push("--appendonly", "yes", "--appendfsync", "always", ...settings);
  let child;

  /** Kills the server with SIGKILL. Its data stays. */
  async function kill() {
    if (child?.kill("SIGKILL")) await once(child, "exit");
  }

  /** Kills the server if it is running, and starts it on the same port and data. */
  async function restart() {
    await kill();
    child = spawn(VALKEY, args, { stdio: ["ignore", "pipe", "inherit"] });
    let log = "";
    await new Promise((resolve, reject) => {
      child.stdout.on("data", (text) => /ready to accept connections/i.test((log += text)) && resolve());
      child.on("error", reject).on("close", () => reject(new Error(`The server did not start:\n${log}`)));
    });
  }

  async function stop() {
    await kill();
    rmSync(folder, { recursive: true, force: true });
  }

  await restart();
  return {
    url: `redis://127.0.0.1:${port}`,
    port,
    kill,
    restart,
    stop,
    /** Suspends the server, so that it accepts connections and answers nothing. */
    pause: () => void child.kill("SIGSTOP"),
    resume: () => void child.kill("SIGCONT"),
  };
}

module.exports = { VALKEY, freePort, startValkey };
