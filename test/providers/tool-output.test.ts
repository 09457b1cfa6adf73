// What a model reads of a result. Every API and adapter builds its reply from these parts.
import { withImagesAfter } from "../../src/hosts/adapters/shared/images";
import { toolOutputOf } from "../../src/providers/tool-output";
import { IMAGE, PNG } from "../support/images";
import { portable } from "../support/plans";

let wording: any;
beforeAll(async () => ({ wording } = (await portable("chat", {})).result));
const partsOf = (result: any) => toolOutputOf(result, wording).parts;
const base64 = (bytes: string) => Buffer.from(bytes, "latin1").toString("base64");
const AS_PNG = { mimeType: "image/png", data: PNG };

describe("an image", () => {
  test.each([
    { ...IMAGE, mimeType: "image/jpg" },
    { ...IMAGE, mimeType: "IMAGE/PNG; charset=binary" },
    { ...IMAGE, mimeType: undefined },
    { ...IMAGE, data: `data:image/gif;base64,${PNG}` },
    { ...IMAGE, data: PNG.replace(/.{8}/g, "$&\r\n") },
    { ...IMAGE, data: Buffer.from(PNG, "base64").toString("base64url") },
    { type: "resource", resource: { uri: "a:b", mimeType: "application/octet-stream", blob: PNG } },
    { type: "resource", resource: { uri: "a:b", text: "", blob: PNG } },
  ])("goes under the type of its bytes, in standard base64: %#", (block) => {
    expect(partsOf({ content: [block] })).toEqual([AS_PNG]);
  });

  test.each([
    ["image/jpeg", "\xff\xd8\xff\xe0"],
    ["image/gif", "GIF89a"],
    ["image/webp", "RIFF\n\0\0\0WEBPVP8 "],
  ])("may be %s", (mimeType, bytes) => {
    expect(partsOf({ content: [{ ...IMAGE, data: base64(bytes) }] })).toEqual([{ mimeType, data: base64(bytes) }]);
  });

  test.each(["", base64("<svg/>"), base64("RIFF\0\0\0\0WAVEfmt "), "Not found", "data:image/svg+xml,<svg/>"])(
    "with the data %j becomes a note",
    (data) => {
      expect(partsOf({ content: [{ ...IMAGE, data }] })).toEqual([expect.stringMatching(/cannot be shown/)]);
    },
  );

  test("from a framework's own tool is checked too", () => {
    const images = [PNG, base64("<svg/>")].map((data) => ({ mimeType: "image/jpeg", data }));
    const format: any = { split: (reply) => [reply, [["c1", images]]], fromUser: (parts) => parts };
    expect(withImagesAfter(["reply"], format, wording)).toEqual([
      "reply",
      [expect.stringContaining("c1"), AS_PNG, expect.stringMatching(/cannot be shown/)],
    ]);
  });
});

describe("structured content", () => {
  const shown = (texts: string[], structuredContent: unknown) =>
    partsOf({ content: texts.map((text) => ({ type: "text", text })), structuredContent });
  const rows = [{ id: 1, city: "Zürich" }, { id: 2 }];

  test.each([
    [["2 rows"], { rows }],
    [["2"], { count: 2, rows }],
    [["Done."], { rows: [] }],
    [['{"count":2}'], { count: 2, rows }],
    [[JSON.stringify(rows[0])], { result: rows }],
    [[], {}],
  ])("follows the text %j, which does not hold it", (texts, structured) => {
    expect(shown(texts, structured)).toEqual([...texts, JSON.stringify(structured)]);
  });

  test.each([
    [[JSON.stringify({ rows })], { rows }],
    [["2 rows", JSON.stringify({ rows }, null, 2)], { rows }],
    [['{"city": "Z\\u00fcrich", "id": 1.0}'], rows[0]],
    [[`Rows [2]:\n\`\`\`json\n${JSON.stringify({ rows }, null, 2)}\n\`\`\``], { rows }],
    [[JSON.stringify(rows, null, 2)], { entities: rows }],
    [['Line "one"\nLine two\n'], { content: 'Line "one"\nLine two\n' }],
    [["5"], { result: 5 }],
    [rows.map((row) => JSON.stringify(row, null, 2)), { result: rows }],
    [["a", "b"], { result: ["a", "b"] }],
    [["Done."], {}],
  ])("is not repeated after %j", (texts, structured) => {
    expect(shown(texts, structured)).toEqual(texts);
  });

  test("adds its other data without repeating a long text or an image", () => {
    const page = "word ".repeat(50);
    expect(shown([page], { page, next: 7n })).toEqual([page, '{"page":"…","next":"7"}']);
    const structuredContent = { png: PNG, width: 1 };
    expect(partsOf({ content: [IMAGE], structuredContent })).toEqual([AS_PNG, '{"png":"…","width":1}']);
  });
});
