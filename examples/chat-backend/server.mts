// The routes of one replica. README.md says how to run it.
import Fastify, { type FastifyRequest } from "fastify";
import { z } from "zod";
import { chat, store } from "./chat.mjs";

const MANAGERS = ["maria"];

/** Replace this with your own sign-in. Any client can set a header. */
const userOf = (request: FastifyRequest): string => z.string().min(1).parse(request.headers["x-user"]);

const app = Fastify();

app.post("/chat", async (request) => {
  const { id, messages } = z.object({ id: z.string(), messages: z.array(z.unknown()) }).parse(request.body);
  return chat(userOf(request), id, messages);
});

// A manager sees every approval that waits. Other users see their own, and so learn when to resume a chat.
app.get("/approvals", async (request) => {
  const user = userOf(request);
  return (await store.approvals()).filter(({ requester }) => MANAGERS.includes(user) || requester === user);
});

app.post("/decisions", async (request, reply) => {
  const user = userOf(request);
  if (!MANAGERS.includes(user)) return reply.code(403).send({ message: "Only a manager can decide." });
  const { id, approved } = z.object({ id: z.string(), approved: z.boolean() }).parse(request.body);
  return store.decide(id, { approved, by: user });
});

console.log(await app.listen({ host: "127.0.0.1", port: Number(process.env.PORT ?? 3000) }));
