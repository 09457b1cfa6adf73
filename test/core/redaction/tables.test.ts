import { Redactor } from "../../../src/core/redaction/redactor";

const redactor = new Redactor([{ fields: ["ssn", "birth_date"] }]);

test.each([
  'id,name,SSN\r\n1,"Lee, Ann",«123-45-6789»\r\n2,"two\nlines","«987»"\r\n3,Bob,\r\n\r\nDone, thanks, bye',
  "Here are the rows, as asked:\nssn,name\n«1»,Ann\n«2»,Bob,extra",
  '\ufeff"ssn";"Birth date";"city"\n"«1»";«1980-01-02»;Rome',
  "ssn,count(*),name\n«1»,2,Ann",
  "name\tusers.ssn\nAnn\t«1»",
  "| Name | **SSN** |\n| :-- | --: |\n| A \\| B | «1» |\n| C | «2» |\nDone.",
  " id | ssn \n----+-----\n  1 | «123»\n(1 row)",
  "+----+-----+\n| id | ssn |\n+----+-----+\n|  1 | «123» |\n+----+-----+",
  "┌────┬─────┐\n│ id │ ssn │\n├────┼─────┤\n│  1 │ «123» │\n└────┴─────┘",
  "| Field | Value |\n|---|---|\n| SSN | «123» |\n| City | Rome |",
  "field,value\nssn,«123»\ncity,Rome",
  "<hr:ssn>«123»</hr:ssn> SSN (US): «456»",
  "id,topic,state\nx,ssn,open\ny,tax,closed",
  "We need your name, address, SSN, and so on.\nThen, later, we call, maybe.",
])("masks the named cells of %j", (example) => {
  const expected = example.replace(/«[^»]*»/g, "[redacted]");
  const text = example.replace(/[«»]/g, "");
  expect(redactor.text(text)).toBe(expected);
  expect(redactor.text(expected)).toBe(expected);
  expect(redactor.json({ text })).toEqual({ text: expected });
});

test("masks the copies of a cell", () => {
  const text = "name,ssn\nAnn,123-45-6789\n\nFound 123-45-6789.";
  expect(redactor.withCopiesFrom(undefined, [text]).text(text)).not.toContain("6789");
});
