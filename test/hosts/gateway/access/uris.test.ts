import {
  isAmbiguous,
  normalisedUri,
  parseQualifiedUri,
  qualifiedUri,
  spellingsOfUri,
} from "../../../../src/hosts/gateway/access/uris";

test.each([
  ["docs", "file:///a/b?c=d#e"],
  ["a/b %", "docs://{+page}"],
  ["outer", "specplan://inner/x:y"],
])("the server %j and the URI %j come back from a qualified URI", (server, uri) => {
  expect(parseQualifiedUri(qualifiedUri({ server, uri }))).toEqual({ server, uri });
});

test.each([
  ["FILE://localhost/a//%62", "file:///a/b"],
  ["file:/a/b", "file:///a/b"],
  ["file:///a%2Fb", "file:///a/b"],
  ["file:///a\\b", "file:///a/b"],
  ["DOCS://Site/a%20b", "docs://site/a b"],
  ["docs://site/a b", "docs://site/a b"],
  ["https://example.com", "https://example.com"],
  ["https://example.com:443/", "https://example.com/"],
  ["https://ann@example.com/a", "https://example.com/a"],
  ["docs://site/a?", "docs://site/a"],
  ["docs://site/{+page}", "docs://site/{+page}"],
  ["hr://{id}", "hr://{id}"],
  ["urn:isbn:1", "urn:isbn:1"],
  ["file:///100%", "file:///100%"],
  ["no scheme", "no scheme"],
])("%j is normalised to %j", (uri, normalised) => {
  expect(normalisedUri(uri)).toBe(normalised);
});

test("a fragment or a file's query does not hide a URI from a rule that names it", () => {
  expect(spellingsOfUri("file:///plan?x")).toEqual(["file:///plan?x", "file:///plan"]);
  expect(spellingsOfUri("docs://site/plan#top")).toEqual(["docs://site/plan#top", "docs://site/plan"]);
  expect(spellingsOfUri("docs://site/plan")).toEqual(["docs://site/plan"]);
});

test.each([
  "a://b/../c",
  "a://b/./c",
  "a://b/%2e%2E/c",
  "a://b/..%2Fc",
  "a://b\\..\\c",
  "a://b/..",
  "a:../b",
  " a://b",
  "a://b\tc",
  "a://b%00",
])("%j is ambiguous", (uri) => expect(isAmbiguous(uri)).toBe(true));

test.each(["a://b/..c", "a://b/c..d", "a://b/.git", "a://b/c d", "a://b?text=one%0Atwo"])(
  "%j is not ambiguous",
  (uri) => expect(isAmbiguous(uri)).toBe(false),
);
