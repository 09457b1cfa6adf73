// The contract that every provider format must meet. `rejections` mocks a provider's validation of a request.
import { stored, WIRE } from "../support/apis";
import { APIS, entry, keys, numbered, portable, SEARCH, server, taking, tool } from "../support/plans";
import { functionsOf, rejections } from "../support/provider-rules";

const mcp = { s: server(taking("get", { id: { type: "string" } }), "erase") };
const LIVE = { web_search: "live" };
const PNG = { type: "image", data: "iVBORw0KGgo=", mimeType: "image/png" } as const;
const text = (value: unknown) => JSON.stringify(value);
const code = (wanted: string) => expect.objectContaining({ code: wanted });

describe.each(APIS)("%s", (api) => {
  const wire = WIRE[api];
  const start = (more: object = {}, ...later: unknown[]): any => ({ [wire.history]: [wire.hello, ...later], ...more });
  const planned = (step: object = { mcp }, toggles?: object) => portable(api, step, toggles);
  const namesIn = (request: unknown) => functionsOf(api, request).flatMap(({ name }) => name ?? []);
  const callTo = (plan: any, key: string, args?: object) => {
    const { wireName: name, wireNamespace } = entry(plan, key);
    return { name, namespace: wireNamespace ?? undefined, args };
  };
  /** Applies the plan, checks that the provider would accept the result, and returns it with its warnings as text. */
  const applied = (plan: any, given: unknown) => {
    const before = text(given);
    const { request, warnings } = plan.apply(given);
    expect(rejections(api, request)).toEqual([]);
    expect(text(given)).toBe(before);
    return { request, warnings: warnings.map(({ message }) => message).join("\n") };
  };

  describe("writing the request", () => {
    test.each([{}, SEARCH, { tool_mode: "code_mode" }, { tool_mode: "code_mode_only" }])(
      "for the model %j, applying the plan to a request without tools adds exactly the plan's request",
      async (model) => {
        const plan = await planned({ mcp, model, config: LIVE, dynamicTools: [tool("1st")] });
        expect(applied(plan, start())).toEqual({ request: start(plan.request()), warnings: "" });
      },
    );

    test("tools() has the listed functions in request order, under names that the gate accepts", async () => {
      const more = { annotations: { readOnlyHint: true }, outputSchema: { type: "object" } };
      const plan = await planned({ mcp: { b: server("z", tool("a", more)), a: server("z") }, config: LIVE });
      const tools = plan.tools();
      expect(tools.map(({ name }) => name)).toEqual(["mcp__a__z", "mcp__b__a", "mcp__b__z"]);
      expect(tools[1]).toEqual({ ...tool("a", more), name: "mcp__b__a", entry: entry(plan, "b/a") });
      for (const each of tools) expect(plan.resolve({ name: each.name })).toEqual({ ok: true, entry: each.entry });
    });

    test("changesSince reads this API's request", async () => {
      const [before, now] = [await planned({ mcp, config: LIVE }), await planned({ mcp }, { deny: ["s/erase"] })];
      expect(keys(now.changesSince(stored(before.toJSON())).removed)).toEqual(["s/erase", "hosted.web_search"]);
    });

    test("another API's request or response is format_mismatch", async () => {
      const [plan, other] = [await planned(), WIRE[api === "gemini" ? "responses" : "gemini"]];
      expect(() => plan.applyTo({ [other.history]: [] })).toThrow(code("format_mismatch"));
      expect(() => plan.calls(other.saying("Hi."))).toThrow(code("format_mismatch"));
    });
  });

  describe("reading calls and writing replies", () => {
    test("a response with no call has no reply", async () => {
      const plan = await planned();
      expect([plan.calls(wire.saying("Hi.")), plan.replies([])]).toEqual([[], []]);
    });

    test("calls come in order, in a form that authorize accepts", async () => {
      const plan = await planned();
      const calls = plan.calls(wire.response([callTo(plan, "s/get", { id: "7" }), { name: "nothing" }]));
      expect(calls.map(({ id }) => id)).toEqual(["c0", "c1"]);
      expect(await Promise.all(calls.map((call) => plan.authorize(call)))).toMatchObject([
        { decision: "allow", entry: { key: "s/get" }, arguments: { id: "7" } },
        { code: "unknown" },
      ]);
    });

    test("a reply carries images, marks errors, and names content that cannot be shown", async () => {
      const plan = await planned();
      const response = wire.response(Array(4).fill(callTo(plan, "s/get")));
      const [first, second, third, fourth] = plan.calls(response);
      const audio = { type: "audio", data: "UklGRg==", mimeType: "audio/wav" } as const;
      const replies = plan.replies([
        { call: first, result: { content: [{ type: "text", text: " " }, PNG, audio] } },
        { call: second, error: "No such \ud83d." },
        { call: third, result: { content: [], structuredContent: { total: 3 } } },
        { call: fourth, result: { content: [{ type: "resource", resource: { uri: "a:b", text: "Notes." } }] } },
      ]);
      applied(plan, start({}, ...wire.turn(response), ...replies));
      expect(text(replies)).toMatch(/"(data|url|image_url)":"(data:image\/png;base64,)?iVBORw0KGgo="/);
      expect(text(replies).match(/"is_error":true|"error":"No such|"Error: No such/g)).toHaveLength(1);
      for (const part of ["audio/wav", "total", "Notes.", "c0", "c1", "c2", "c3"])
        expect(text(replies)).toContain(part);
      expect(text(replies)).not.toContain("UklGRg");
    });

    test("a search makes a tool callable, and a deny takes it out of the conversation's definitions", async () => {
      const step = { mcp, model: SEARCH };
      const plan = await planned(step);
      const response = wire.response([{ name: "tool_search", args: { query: "erase" } }]);
      const [call] = plan.calls(response);
      expect(await plan.authorize(call)).toMatchObject({ entry: { kind: "search" } });
      const { reply, loadedTools } = plan.answerSearch(call);
      const request = start({}, ...wire.turn(response), ...plan.replies([{ call, reply }]));

      const next = await planned({ ...step, loadedTools });
      const sent = applied(next, request).request;
      expect(text(sent)).toMatch(/"name":"\w*erase"/);
      expect(next.resolve(callTo(next, "s/erase")).ok).toBe(true);
      const later = await planned({ ...step, loadedTools }, { deny: ["s/erase"] });
      expect(text(applied(later, stored(sent)).request)).not.toMatch(/name":"\w*erase"/);
    });
  });

  describe("repairing the history", () => {
    test.each(["wiki find --all", "", "s/get", "9/é", "x".repeat(300)])(
      "an earlier call named %j does not make the request invalid",
      async (name) => {
        const plan = await planned();
        const response = wire.response([{ name }]);
        const replies = plan.replies(plan.calls(response).map((call) => ({ call, error: "No such tool." })));
        const given = start({}, ...wire.turn(response), ...replies);
        expect(rejections(api, given)).toEqual(["an invalid name in the history"]);
        const history = applied(plan, given).request[wire.history];
        expect(history).toHaveLength(3);
        expect(applied(await planned({}), given).request[wire.history]).toEqual(history);
      },
    );
  });

  describe("a request that an earlier plan was applied to", () => {
    const forms: [string, (request: any) => any][] = [
      ["as the same object", (request) => request],
      ["stored as JSON", stored],
    ];

    test.each(forms)("%s, it loses what is denied and keeps the caller's own", async (_, form) => {
      const first = (await planned()).applyTo(start({ tools: wire.own(["mine", "erase"]) }));
      const later = await planned({ mcp }, { deny: ["s/erase"] });
      expect(namesIn(applied(later, form(first)).request)).toEqual(["mine", "erase", entry(later, "s/get").wireName]);
    });

    test.each(forms)("%s, it loses exec and search once they are off, and a failed server's tools", async (_, form) => {
      for (const model of [{}, SEARCH, { tool_mode: "code_mode_only" }]) {
        const first = (await planned({ mcp, model })).applyTo(start());
        expect(
          functionsOf(api, applied(await planned({ mcp: { s: { status: "failed" } } }), form(first)).request),
        ).toEqual([]);
      }
    });

    test.each(forms)("%s, it loses a denied tool whose name had a hash", async (_, form) => {
      const first = (await planned({ mcp: { "a-b": server("erase"), a_b: server("erase") } })).applyTo(start());
      const later = await planned({ mcp: { "a-b": server("erase") } }, { deny: ["a-b/*"] });
      expect(text(applied(later, form(first)).request)).not.toContain("erase");
    });
  });

  describe("tool_choice", () => {
    test("is removed when the last tool is", async () => {
      const plan = await planned({ mcp }, { deny: ["s/*"] });
      const { request, warnings } = applied(plan, start(wire.anyTool));
      expect(request).toEqual(start(plan.request()));
      expect(warnings).toContain("has no tools");
    });

    test("a forced tool stays forced, and once it is denied no other takes its place", async () => {
      const given = start(wire.force(entry(await planned(), "s/erase").wireName));
      expect(applied(await planned(), given)).toMatchObject({ request: given, warnings: "" });
      expect(applied(await planned({ mcp }, { deny: ["s/erase"] }), given)).toMatchObject({
        request: wire.none,
        warnings: expect.stringContaining("erase"),
      });
    });

    test("forcing a tool whose server has failed or has gone is not an error", async () => {
      const first = await planned({ mcp, model: { use_responses_lite: true } });
      const given = start(wire.force(entry(first, "s/erase").wireName));
      const other = { t: server("x") };
      expect(applied(await planned({ mcp: { ...other, s: { status: "failed" } } }), given).request).toMatchObject(
        wire.none,
      );
      expect(applied(await planned({ mcp: other }), first.applyTo(given)).request).toMatchObject(wire.none);
    });

    test("forcing an unknown tool is an error that names it", async () => {
      const plan = await planned();
      expect(() => plan.applyTo(start(wire.force("tpyo")))).toThrow(/(tool_choice|allowedFunctionNames) names "tpyo"/);
    });
  });

  describe("the caller's own tools count against the limit", () => {
    const limit = { values: { [`${api}.maxTools`]: 5 } };
    const given = () => start({ tools: wire.own(["mine"]) });

    test("exceeding the limit is an error that suggests reserved_tools", async () => {
      const full = await planned({ mcp: { s: numbered(5) } }, limit);
      expect(() => full.applyTo(given())).toThrow(/6 tools in all.*reserved_tools/);
      const step = { mcp: { s: numbered(5) }, provider: { api, reserved_tools: 1, tool_search: false } };
      expect(namesIn(applied(await planned(step, limit), given()).request)).toEqual(["mine", "tool_search"]);
    });

    test("the oldest loaded tool is dropped to fit them", async () => {
      const loadedTools = ["s/t3", "s/t2", "s/t1", "s/t0"];
      const step = { mcp: { s: numbered(9) }, provider: { api, tool_search: false }, loadedTools };
      const { request, warnings } = applied(await planned(step, limit), given());
      expect(
        namesIn(request)
          .map((name) => name.replace("mcp__s__", ""))
          .sort(),
      ).toEqual(["mine", "t0", "t1", "t2", "tool_search"]);
      expect(warnings).toMatch(/^s\/t3: /);
    });
  });

  describe("the caller's own web search", () => {
    const hasSearch = (request: unknown) => /web_search|googleSearch/.test(text(request));

    test("stays where the policy says nothing, and keeps its limits where the plan has one", async () => {
      const given = start(wire.search);
      const [silent, live] = [await planned({}), await planned({ config: LIVE })];
      expect(applied(silent, given).request).toEqual(given);
      for (const request of [given, live.applyTo(given), stored(live.applyTo(given))])
        expect(applied(live, request).request).toMatchObject(given);
      expect(applied(silent, live.applyTo(given)).request).toEqual(given);
    });

    test.each([
      { values: { webSearch: "disabled" } },
      { values: { defaultWebSearch: "disabled" } },
      { features: { web_search_request: false } },
      { deny: ["web_search"] },
      { ask: ["*"] },
    ])("is removed under the toggles %j", async (toggles) => {
      const earlier = stored((await planned({ config: LIVE })).applyTo(start()));
      for (const given of [start(wire.search), earlier]) {
        const { request, warnings } = applied(await planned({}, toggles), given);
        expect([hasSearch(given), hasSearch(request)]).toEqual([true, false]);
        expect(warnings).toContain("does not allow it");
      }
    });
  });
});
