import { Redactor } from "../../../src/core/redaction/redactor";
import { SpecplanError } from "../../../src/util/errors";
import { LIMITS } from "../../../src/util/limits";
import { PEM } from "./samples";

const redactor = new Redactor([{ kinds: ["secret", "email", "card"] }, { fields: ["ssn", "Home_Address"] }]);
const [MASK, EMAIL] = ["[redacted]", "[redacted:email]"];

function check(text: string, expected: string) {
  expect(redactor.text(text)).toBe(expected);
  expect(redactor.text(expected)).toBe(expected);
}

describe("JSON text", () => {
  test("keeps every other byte", () => {
    const text = (a: string, b: string) =>
      `{ "id" :12345678901234567890,\r\n\t"x":1.50, "x":"\\u00e9 ${a}\\/", "SSN" : ${b} , "e":{ }, "f":[]}\n`;
    check(text("ann\\u0040example.com", '{"a": [1, "]"]}'), text(EMAIL, `"${MASK}"`));
  });

  test("sees through escapes in keys and values", () => {
    check('{"s\\u0073n":1}', `{"s\\u0073n":"${MASK}"}`);
    check('["a\\\\\\nann@example.com"]', `["a\\\\\\n${EMAIL}"]`);
    check('["db:\\/\\/a:hunter2@db"]', '["db:\\/\\/a:[redacted:secret]@db"]');
    check(JSON.stringify([`${PEM}\n`]), '["[redacted:secret]\\n"]');
  });

  test("masks JSON inside JSON strings", () => {
    const nested = (value: unknown) => JSON.stringify({ a: JSON.stringify([JSON.stringify(value)]) });
    check(nested({ ssn: 1, n: 4111111111111111 }), nested({ ssn: MASK, n: "[redacted:card]" }));
  });

  test.each([
    (json: string) => `${json}\n${json}\n`,
    (json: string) => `Found ["one": ${json}.`,
    (json: string) => `Rows:\n\`\`\`json\n${json}\n\`\`\``,
  ])("masks JSON among other text (%#)", (around) => {
    check(around('{"ssn":[1],"n":4111111111111111}'), around(`{"ssn":"${MASK}","n":"[redacted:card]"}`));
  });

  test.each([
    ['{"a":"x\\nann\\u0040example.com and', `{"a":"x\\n${EMAIL} and`],
    ['{"a":1,"ssn":"123-4', `{"a":1,"ssn":"${MASK}`],
    ['{"ssn":{"a":"1","b":[2', `{"ssn":"${MASK}"`],
    ['ce", "ssn": 123, "b": 2}', `ce", "ssn": "${MASK}", "b": 2}`],
    ['{"a":"{\\"ssn\\":\\"123', `{"a":"{\\"ssn\\":\\"${MASK}`],
    ['{"a":1, // note\n"ssn":2,}', `{"a":1, // note\n"ssn":"${MASK}",}`],
  ])("masks %j, which is cut off or broken", check);

  test("keeps a lone number or string valid", () => {
    check("4111111111111111\n", '"[redacted:card]"\n');
    check('"ann\\u0040example.com"', `"${EMAIL}"`);
  });

  test("reads any depth, and masks a text with too many levels of escapes", () => {
    const deep = (value: string) => `${'{"a":['.repeat(20_000)}"${value}"${"]}".repeat(20_000)}`;
    check(deep("ann@example.com"), deep(EMAIL));
    check(`ann\\${"u005c".repeat(50)}u0040example.com`, MASK);
  });
});

describe("fields", () => {
  test("masks a whole value of any type, at any depth and in any letter case", () => {
    const data = { a: [{ SSN: { b: 1 } }, { ssn: null }], home_address: [1], ssn_count: 2 };
    expect(redactor.json(data)).toEqual({ a: [{ SSN: MASK }, { ssn: MASK }], home_address: MASK, ssn_count: 2 });
  });

  test.each([
    "name: Ann\nSSN: «123 45 6789»\nage: 3",
    "Name: Ann, Home address: «1 Main St, Springfield», Age: 3",
    "level=info ssn=«123-45-6789» done",
    "/find?ssn=«123»&page=2",
    `{'ssn': '«123»', 'home_address': "«O'Neil St»", 'a': 1}`,
    "User(ssn='«123»', home_address=«Address(street='a b', n=1)», age=3)",
    "{ ssn: «123», age: 3 }",
    "- **SSN**: «123»\n- **Age**: 3",
    "home_address:\n  «street: Main\n  city: Springfield»\nage: 3",
    "<ssn>«123»</ssn><home_address>«<a>1</a>»</home_address>",
    "no_ssn: 1, ssn_count: 2",
  ])("masks %j", (example) => check(example.replace(/[«»]/g, ""), example.replace(/«[^»]*»/g, MASK)));

  test("quotes the mask in a Python dict", () => {
    check("{'ssn': 12, 'home_address': {'a': '}'}, 'b': 1}", `{'ssn': '${MASK}', 'home_address': '${MASK}', 'b': 1}`);
  });
});

describe("pattern", () => {
  const masked = (text: string, ...patterns: string[]) =>
    new Redactor(patterns.map((pattern) => ({ pattern }))).text(text);

  test("masks matches in strings, keys and numbers, and never JSON's syntax", () => {
    expect(masked('{"a1": [12, "b3", true]}', "\\d+|true|[,:]")).toBe(`{"a${MASK}": ["${MASK}", "b${MASK}", true]}`);
  });

  test("masks nothing for an empty match", () => expect(masked("abc", "x*")).toBe("abc"));

  test("joins overlapping matches", () => expect(masked("x abcd y", "abc", "bcd")).toBe(`x ${MASK} y`));

  test("leaves masks alone", () => expect(masked(`${EMAIL} a`, "[a-z]+")).toBe(`${EMAIL} ${MASK}`));

  test("masks a match that has JSON or a mask inside", () => {
    expect(masked(`a <{"b":1} ${MASK} c> d`, "<.*>")).toBe(`a ${MASK} d`);
  });

  test("is refused if it is not valid", () => expect(() => masked("", "(?=a)")).toThrow(SpecplanError));
});

describe("values", () => {
  test("shares what has nothing to mask, and changes no input", () => {
    const data = Object.freeze({ a: Object.freeze(["ann@example.com"]), b: { c: NaN } });
    expect(redactor.json(data)).toEqual({ a: [EMAIL], b: { c: NaN } });
    expect(redactor.json(data).b).toBe(data.b);
  });

  test("keeps masked keys apart", () => {
    const text = `{"a@example.com":1,"${EMAIL}":2,"b@example.com":3,"__proto__":4}`;
    const expected = `{"[redacted:email#2]":1,"${EMAIL}":2,"[redacted:email#3]":3,"__proto__":4}`;
    check(text, expected);
    expect(JSON.stringify(redactor.json(JSON.parse(text)))).toBe(expected);
  });

  test("masks down to the limit on depth, and cuts off the rest", () => {
    const deep = (levels: number, value: string) => `${"[".repeat(levels)}"${value}"${"]".repeat(levels)}`;
    const masked = (levels: number) => JSON.stringify(redactor.json(JSON.parse(deep(levels, "ann@example.com"))));
    expect(masked(LIMITS.resultDepth)).toBe(deep(LIMITS.resultDepth, EMAIL));
    expect(masked(LIMITS.resultDepth + 5)).toContain("[Too deep]");
  });

  test("copes with what JSON cannot express", () => {
    const date = new Date(0);
    const data = { date, map: new Map([["ssn", 1]]), big: 4111111111111111n, bytes: Buffer.from("ann@example.com") };
    expect(redactor.json(data)).toEqual({
      date,
      map: { ssn: MASK },
      big: "[redacted:card]",
      bytes: Buffer.from(EMAIL),
    });
    expect(redactor.json({ toJSON: () => "ann@example.com" })).toBe(EMAIL);

    const cyclic: any = { ssn: 1 };
    Object.defineProperty(cyclic, "bad", { enumerable: true, get: () => JSON.parse("ann@example.com") });
    cyclic.self = cyclic;
    expect(redactor.json(cyclic)).toEqual({ ssn: MASK, bad: "[Unreadable]", self: "[Circular]" });
  });
});
