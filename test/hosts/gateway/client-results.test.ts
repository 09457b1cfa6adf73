import { isSpecType } from "@modelcontextprotocol/server";
import { contentForClient, resultForClient } from "../../../src/hosts/gateway/protocol/client-results";
import { forwardedMeta } from "../../../src/hosts/gateway/protocol/request-meta";
import { cleanPrompt, cleanResource, cleanResourceContents } from "../../../src/hosts/gateway/protocol/spec-fields";
import { PNG } from "../../support/images";

const LATEST = "2025-11-25";
const text = (value: unknown) => ({ type: "text", text: value });
const link = { type: "resource_link", uri: "demo://1", name: "one" };
const audio = { type: "audio", mimeType: "audio/wav", data: "UklGRg==" };

describe("a block", () => {
  test.each<[unknown, object]>([
    [
      { ...text("a"), annotations: null, _meta: null, more: null },
      { ...text("a"), more: null },
    ],
    [
      {
        ...text("a"),
        annotations: { priority: 7, audience: ["user", "x"], lastModified: "today" },
        _meta: { k: null },
      },
      { ...text("a"), annotations: { audience: ["user"] }, _meta: { k: null } },
    ],
    [
      { ...link, name: null, size: null, icons: [{ src: "a", sizes: "1x1" }, 5] },
      { ...link, name: link.uri, icons: [{ src: "a" }] },
    ],
    [
      { type: "resource", resource: { uri: "a:b", text: "c", blob: null } },
      { type: "resource", resource: { uri: "a:b", text: "c" } },
    ],
    [{ type: "resource", resource: { text: "c" } }, text("c")],
    [
      { type: "image", data: `data:image/png;base64,${PNG}` },
      { type: "image", mimeType: "image/png", data: PNG },
    ],
    [{ type: "image", mimeType: "image/png", data: "%" }, text(expect.stringContaining("image/png"))],
    [{ type: "chart", points: [1] }, text('{"type":"chart","points":[1]}')],
    [
      { type: "constructor", text: "a", url: "b" },
      { ...text("a"), url: "b" },
    ],
    [text({ a: 1 }), text('{"a":1}')],
    ["bare", text("bare")],
  ])("%j becomes valid", (block, expected) => {
    const converted = contentForClient(block, LATEST);
    expect([converted, isSpecType.ContentBlock(converted)]).toEqual([expected, true]);
  });

  test.each([
    ["2024-11-05", [text(JSON.stringify(link)), text(expect.stringContaining("audio/wav"))]],
    ["2025-03-26", [text(JSON.stringify(link)), audio]],
    ["2025-06-18", [link, audio]],
    ["2026-07-28", [link, audio]],
  ])("has a type that revision %s knows", (revision, expected) => {
    expect([link, audio].map((block) => contentForClient(block, revision))).toEqual(expected);
  });
});

describe("a result", () => {
  const convert = (result: any, revision = LATEST, schema?: any) => resultForClient(result, revision, schema);

  test("loses its null fields and the protocol's own keys, and keeps other keys", () => {
    expect(convert({ content: null, structuredContent: null, isError: null, _meta: null, more: null })).toStrictEqual({
      content: [],
      more: null,
    });
    const _meta = { progressToken: {}, "io.modelcontextprotocol/serverInfo": {}, own: null };
    expect(convert({ resultType: "input_required", _meta })).toStrictEqual({ content: [], _meta: { own: null } });
  });

  test("keeps a null that the output schema describes", () => {
    expect(convert({ structuredContent: null }, LATEST, { type: ["string", "null"] }).structuredContent).toBeNull();
  });

  test("keeps a null beside text only if the text repeats it", () => {
    const beside = (said: string) => convert({ content: [text(said)], structuredContent: null }, "2026-07-28");
    expect([beside("null").structuredContent, beside("Added.").structuredContent]).toEqual([null, undefined]);
  });

  test("has its structured content as text for a revision without that field", () => {
    const result = { content: [text("Done.")], structuredContent: { id: 7 } };
    expect(["2025-03-26", LATEST].map((revision) => convert(result, revision).content)).toEqual([
      [text("Done."), text('{"id":7}')],
      [text("Done.")],
    ]);
  });
});

test("a listed item loses only its invalid fields, and is left out if it lacks a required field", () => {
  expect([
    cleanResource({ uri: "a:b", name: "b", title: null, more: 1 }),
    cleanPrompt({ name: "p", arguments: [{ name: "a", required: null }, {}] }),
    cleanResourceContents({ uri: "a:b", blob: "%" }),
  ]).toEqual([{ uri: "a:b", name: "b", more: 1 }, { name: "p", arguments: [{ name: "a" }] }, undefined]);
});

describe("a request's _meta", () => {
  const headers = new Headers({ traceparent: "outer", tracestate: "a=1", baggage: "b=2", authorization: "secret" });

  test("passes without the protocol's own keys", () => {
    const own = { "com.example/mcp": null, "com.example.mcp/id": 1, threadId: "t" };
    const reserved = { progressToken: 1, "io.modelcontextprotocol/related-task": {}, "mcp.dev/x": 1 };
    expect([forwardedMeta({ ...own, ...reserved }, undefined), forwardedMeta(reserved, undefined)]).toEqual([
      own,
      undefined,
    ]);
  });

  test("takes the trace context from the headers, unless it has its own", () => {
    expect([forwardedMeta(undefined, headers), forwardedMeta({ traceparent: "inner" }, headers)]).toEqual([
      { traceparent: "outer", tracestate: "a=1", baggage: "b=2" },
      { traceparent: "inner", baggage: "b=2" },
    ]);
  });

  test("has only the trace context if several callers share the servers", () => {
    expect(forwardedMeta({ traceparent: "inner", userId: "other" }, undefined, true)).toEqual({ traceparent: "inner" });
  });
});
