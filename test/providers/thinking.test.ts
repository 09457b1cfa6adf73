import { stored, WIRE } from "../support/apis";
import { portable, SEARCH, server, tool } from "../support/plans";
import { rejections, signatureOf } from "../support/provider-rules";

const mcp = { wiki: server("find", "erase"), crm: server("get") };
const FAILED = { ...mcp, wiki: { status: "failed" } };
const BOUND = ["thinking that is bound to other tools or messages"];

/** A conversation's second request: the first one, plus the model's thinking block and the user's next message. */
async function afterThinking(step: object) {
  const first: any = (await portable("anthropic", step)).applyTo({ messages: [WIRE.anthropic.hello] });
  const content = [{ type: "thinking", thinking: "Hm.", signature: signatureOf(first.tools, first.messages) }];
  return { ...first, messages: [...first.messages, { role: "assistant", content }, WIRE.anthropic.hello] };
}

async function next(given: any, step: object, toggles?: object) {
  const { request, warnings } = (await portable("anthropic", step, toggles)).apply<any>(given);
  const names = request.tools.map(({ name }) => name).join();
  return {
    names,
    rejected: rejections("anthropic", request),
    warning: warnings.map(({ message }) => message).join("\n"),
  };
}

describe.each([[{}], [SEARCH]])("for the model %j", (model) => {
  test("the same plan, or a server that fails, changes nothing", async () => {
    const given = await afterThinking({ mcp, model });
    for (const form of [given, JSON.parse(JSON.stringify(given))])
      for (const servers of [mcp, FAILED])
        expect(await next(form, { mcp: servers, model })).toMatchObject({ rejected: [], warning: "" });
  });

  test("a new server's tools wait, with a warning that gives the remedy", async () => {
    const given = await afterThinking({ mcp, model });
    const step = { mcp: { ...mcp, mail: server("send") }, model };
    expect(await next(given, step)).toMatchObject({ rejected: [], warning: expect.stringMatching(/send.*drop_block/) });
    const thinking = { block_binding: { prefix_mismatch_behavior: "drop_block" } };
    expect(await next({ ...given, thinking }, step)).toEqual({
      names: expect.stringContaining("send"),
      rejected: [],
      warning: "",
    });
  });

  test.each([
    [mcp, "wiki/erase"],
    [FAILED, "wiki/erase"],
    [FAILED, "wiki/*"],
  ])("a deny wins, with a warning (%#)", async (servers, glob) => {
    const given = await afterThinking({ mcp, model });
    for (const form of [given, stored(given)]) {
      expect(await next(form, { mcp: servers, model }, { deny: [glob] })).toEqual({
        names: expect.not.stringContaining("erase"),
        rejected: BOUND,
        warning: expect.stringMatching(/erase.*drop_block/),
      });
    }
  });

  test("a changed definition wins too, since a rule may have required the change", async () => {
    const step = { mcp: { ...mcp, crm: server(tool("get", { description: "Reworded." })) }, model };
    expect(await next(await afterThinking({ mcp, model }), step)).toMatchObject({
      rejected: BOUND,
      warning: expect.stringContaining("get"),
    });
  });
});

test("a new tool that search has found is sent", async () => {
  const step = { mcp: { ...mcp, mail: server("send") }, model: SEARCH, loadedTools: ["mail/send"] };
  expect(await next(await afterThinking({ mcp, model: SEARCH }), step)).toMatchObject({
    names: expect.stringMatching(/send$/),
    warning: expect.stringContaining("may reject"),
  });
});

test("the search tool's earlier list of sources is replaced once a server in it is denied", async () => {
  const step = { mcp: FAILED, model: SEARCH };
  const { request } = (await portable("anthropic", step, { deny: ["wiki/*"] })).apply(await afterThinking(step));
  expect(JSON.stringify(request)).not.toContain("wiki");
});

test("a request without its earlier tools gets a warning if its history calls a tool that is gone", async () => {
  const { messages } = await afterThinking({ mcp });
  messages[1].content.push(...WIRE.anthropic.response([{ name: "mcp__wiki__erase" }]).content);
  expect((await next({ messages }, { mcp })).warning).toBe("");
  expect((await next({ messages }, { mcp }, { deny: ["erase"] })).warning).toContain("drop_block");
});
