import { Redactor, type Redaction } from "../../../src/core/redaction/redactor";
import { redactResult } from "../../../src/runtime/session/redact-result";
import { deepFreeze } from "../../../src/util/json";

const [MASK, EMAIL] = ["[redacted]", "[redacted:email]"];
const masked = (result: any, redaction: Redaction): any => redactResult(deepFreeze(result), new Redactor([redaction]));
const text = (text: string) => ({ type: "text", text });

test("masks every copy of the data", () => {
  const result = (email: string) => ({
    content: [
      { ...text(`To ${email}`), annotations: { audience: ["user"], by: email }, _meta: { [email]: 1 }, extra: [email] },
      { type: "resource", resource: { uri: `mailto:${email}`, text: JSON.stringify({ email }) } },
      { type: "resource", resource: { uri: "file:///a", blob: Buffer.from(`é ${email}`).toString("base64") } },
      { type: "resource_link", uri: `crm://people/${email}`, name: email, description: email },
      { type: "image", data: "AAAA", mimeType: "image/png", _meta: { email } },
    ],
    structuredContent: { email },
    _meta: { email },
    [email]: email,
  });
  expect(masked(result("ann@example.com"), { kinds: ["email"] })).toEqual(result(EMAIL));
});

test("returns the same result if nothing is masked", () => {
  const result = { content: [text('{"a": 1}')], structuredContent: { a: 1 }, isError: false };
  expect(masked(result, { kinds: ["secret", "email", "card"], fields: ["b"], pattern: "c" })).toBe(result);
});

test("keeps MCP's envelope and binary data", () => {
  const result = (value: string) => ({
    content: [
      { ...text("-"), annotations: { audience: ["user"], priority: 1, lastModified: "2025-01-12T15:00:58Z" } },
      { type: "audio", data: "AAAA", mimeType: "audio/wav" },
      { type: "resource", resource: { uri: "-", blob: btoa("\0\xff abc") } },
    ],
    structuredContent: { "-": value },
    isError: true,
  });
  const fields = ["content", "text", "type", "data", "uri", "isError", "resource", "annotations"];
  expect(masked(result("abc"), { fields, pattern: "\\w+" })).toEqual(result(MASK));
});

test("masks the copies of a field's value", () => {
  const result = (ssn: string, pin: unknown, long: string) => {
    const data = { ssn, pin, id: 42, note: `Has ${ssn}.`, bio: long };
    const prose = `SSN is ${ssn}, not 123-45-67890. The PIN is ${pin}, not 421. About her: ${long}`;
    return { content: [text(prose), text(JSON.stringify(data))], structuredContent: data };
  };
  const [given, expected] = [result("123-45-6789", 42, "Ann is a cook. ".repeat(9).trim()), result(MASK, MASK, MASK)];
  const redaction = { fields: ["ssn", "pin", "bio"] };
  expect(masked(given, redaction)).toEqual(expected);
  expect(masked({ content: given.content }, redaction)).toEqual({ content: expected.content });
  expect(masked(expected, redaction)).toBe(expected);
});

test("masks a short value's copies in sentences, and not where another key has the same value", () => {
  const result = (pin: unknown, role: string) => ({
    content: [],
    structuredContent: { pin, role, note: `The PIN is ${pin}, ${role}.`, room: "4821", count: 4821, owner: "admin" },
  });
  expect(masked(result(4821, "admin"), { fields: ["pin", "role"] })).toEqual(result(MASK, MASK));
});

test("masks the copies of a secret that only its key gives away", () => {
  const result = (password: string) => ({
    content: [text(`Log in with ${password}.`)],
    structuredContent: { password },
  });
  expect(masked(result("hunter2"), { kinds: ["secret"] })).toEqual(result("[redacted:secret]"));
});

test("masks a blob's copy in the structured content", () => {
  const result = (email: string) => {
    const content = [{ type: "resource", resource: { uri: "file:///a", blob: btoa(`To ${email}`) } }];
    return { content, structuredContent: { content } };
  };
  expect(masked(result("ann@example.com"), { kinds: ["email"] })).toEqual(result(EMAIL));
});

test("masks blocks that are not well formed", () => {
  const result = (email: string) => ({
    content: [email, null, { type: "text", text: { email } }, { type: email, data: email, resource: email }],
  });
  expect(masked(result("ann@example.com"), { kinds: ["email"] })).toEqual(result(EMAIL));
});
