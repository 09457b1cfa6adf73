// Two real gateways on one store, in front of one real MCP server, and clients that pick a gateway for each request.
import { once } from "node:events";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { until } from "../../support/files";
import { httpGateway, type Peer } from "../../support/gateway";
import { onHttp, requestLog, textOf } from "../../support/mcp";
import { onCall } from "../../support/plans";

export const DENIED = "No sending after reading.";
export const ONCE_ONLY = "test_simple_text";
export const TOKENS = Array.from({ length: 500 }, (_, at) => `token-${at}`);

/** Gives a whole number below `limit`. */
export type Random = (limit: number) => number;

export function seeded(seed: number): Random {
  let state = (seed * 1_000_003) % 2_147_483_647 || 1;
  return (limit) => Math.floor(((state = (state * 48_271) % 2_147_483_647) / 2_147_483_647) * limit);
}

/** `failed` means that the client got no result, so the call may or may not have run. */
export interface Reply {
  status: "ran" | "refused" | "failed";
  text: string;
}

/** True for the request that carries a user's answer to an elicitation, in either protocol era. */
function isAnswer(body: unknown): boolean {
  const { result, params } = JSON.parse(String(body));
  return result !== undefined || params?.requestState !== undefined;
}

export type Cluster = Awaited<ReturnType<typeof startCluster>>;
export type ClusterClient = Awaited<ReturnType<Cluster["connect"]>>;

/** The policy denies `send` after `read`, asks about `erase`, and allows `ONCE_ONLY` once in a conversation. */
export async function startCluster(location: string, random: Random) {
  const ledger = requestLog();
  const upstream = await onHttp(0, "--ledger", ledger.path);
  const noSend = onCall("acme/no-send", { "tool.rawName": "send", calledTools: { contains: "s/read" } });
  const noRepeat = onCall("acme/once", { "tool.rawName": ONCE_ONLY, calledTools: { contains: `s/${ONCE_ONLY}` } });
  const setup = {
    servers: { s: { url: upstream.url } },
    rules: { rules: [{ ...noSend, event: { type: "deny", params: { message: DENIED } } }, noRepeat] },
    toggles: { ask: ["s/erase"] },
    callers: Object.fromEntries(TOKENS.map((token) => [token, {}])),
    flags: ["--store", location, "--max-sessions", "100000"],
  };
  const replicas: Awaited<ReturnType<typeof httpGateway>>[] = [];
  const clients: Client[] = [];
  const answers: RequestInit[] = [];

  const start = async () => void replicas.push(await httpGateway(setup));

  async function kill(): Promise<void> {
    const [{ child }] = replicas.splice(random(replicas.length), 1);
    if (!child.kill("SIGKILL")) throw new Error(`A gateway had exited by itself, with the code ${child.exitCode}.`);
    await once(child, "exit");
  }

  async function send(init: RequestInit): Promise<Response> {
    await until(() => replicas.length > 0);
    return fetch(replicas[random(replicas.length)].url, init);
  }

  const replay = (init: RequestInit): Promise<unknown> =>
    send({ ...init, signal: undefined })
      .then((response) => response.text())
      .catch(() => undefined);

  async function connect({ era, token, conversation, answer }: Peer) {
    let pending = new AbortController();
    // The SDK would wait for its timeout if a response broke off or was empty, or if its answer to an elicitation was lost.
    const giveUp = (reason: unknown) => {
      const calls = pending;
      pending = new AbortController();
      calls.abort(reason);
    };
    const anyReplica: typeof fetch = async (_, init) => {
      if (init.method === "GET") return new Response(null, { status: 405 });
      const isReplayed = isAnswer(init.body);
      if (isReplayed) {
        answers.push(init);
        void replay(init);
      }
      try {
        const response = await send(init);
        if (isReplayed && !response.ok) giveUp(new Error(`The answer got the status ${response.status}.`));
        const body = response.clone().text();
        body.then((text) => response.status === 200 && !text && giveUp(new Error("The response is empty.")), giveUp);
        return response;
      } catch (error) {
        if (!init.signal?.aborted) giveUp(error);
        throw error;
      }
    };
    const client = new Client(
      { name: "test", version: "1" },
      {
        versionNegotiation: { mode: era === "modern" ? { pin: "2026-07-28" } : "legacy" },
        capabilities: answer ? { elicitation: {} } : {},
      },
    );
    if (answer) client.setRequestHandler("elicitation/create", ({ params }) => answer(params) as any);
    clients.push(client);
    const headers = {
      authorization: `Bearer ${token}`,
      ...(conversation && { "specplan-conversation": conversation }),
    };
    // `anyReplica` ignores this address.
    const transport = new StreamableHTTPClientTransport(new URL("http://127.0.0.1/mcp"), {
      requestInit: { headers },
      fetch: anyReplica,
    });
    await client.connect(transport, { signal: pending.signal });
    return (tool: string, say: string): Promise<Reply> =>
      client.callTool({ name: `s__${tool}`, arguments: { say } }, { signal: pending.signal }).then(
        (result) => ({ status: result.isError ? "refused" : "ran", text: textOf(result) }),
        (error) => ({ status: "failed", text: String(error) }),
      );
  }

  await Promise.all([start(), start()]);
  return {
    ledger,
    replicas,
    answers,
    connect,
    /** Kills one or both gateways with SIGKILL, and starts new ones. */
    async restart(count: number) {
      await Promise.all(Array.from({ length: count }, kill));
      await Promise.all(Array.from({ length: count }, start));
    },
    /** Sends every answer to an elicitation again. Each was also sent twice at once when the user gave it. */
    async replayAnswers() {
      for (const init of [...answers]) await replay(init);
    },
    async stop() {
      await Promise.allSettled(clients.map((client) => client.close()));
      for (const { child } of [...replicas, upstream]) child.kill("SIGKILL");
    },
  };
}
