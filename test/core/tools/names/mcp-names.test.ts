import { canonicalNames } from "../../../../src/core/tools/names/canonical-names";
import { assignMcpNames, compareProposedNames, proposeMcpName } from "../../../../src/core/tools/names/mcp-names";

function named(tools: string[][], limit = 128) {
  const proposals = tools.map(([server, name]) => proposeMcpName(server, name, "mcp__")).sort(compareProposedNames);
  return assignMcpNames(proposals, limit).map(({ namespace, name }) => `${namespace}.${name}`);
}

test.each([
  [
    [
      ["my-docs", "get.page"],
      ["my-docs", "é1"],
    ],
    ["mcp__my_docs.get_page", "mcp__my_docs._1"],
  ],
  [
    [
      ["a-b", "t"],
      ["a_b", "t"],
    ],
    ["mcp__a_b_e0598e406614.t", "mcp__a_b_909e3df97957.t"],
  ],
  [
    [
      ["s", "x-y"],
      ["s", "x_y"],
    ],
    ["mcp__s.x_y_425471376745", "mcp__s.x_y_75a40e45937b"],
  ],
  [
    [
      ["p", "qr"],
      ["pq", "r"],
    ],
    ["mcp__p.qr", "mcp__pq.r_40c98cafe2f1"],
  ],
  [[["s", "b".repeat(121)]], [`mcp__s.${"b".repeat(107)}_f9b527d01b1a`]],
  [[["n".repeat(120), "tool"]], [`mcp__${"n".repeat(108)}._d1e71948c1e4`]],
])("tools get sanitised names, with a hash if they collide or are too long (case %#)", (tools, names) =>
  expect(named(tools)).toEqual(names),
);

test("a lower length limit shortens the name further", () =>
  expect(named([["s", "b".repeat(57)]], 64)).toEqual([`mcp__s.${"b".repeat(43)}_ee3c57739ac9`]));

test("an app's tool loses its app's name, unless nothing would be left", () => {
  const propose = (name: string) => proposeMcpName("apps", name, "mcp__", { id: "c1", name: "Google Drive" });
  expect(propose("Google Drive: list")).toMatchObject({ namespace: "mcp__apps__google_drive", name: "__list" });
  expect(propose("google_drive").name).toBe("google_drive");
});

test.each([
  ["functions", "1-a", "__a"],
  ["crm", "find", "crm__find"],
  ["crm_", "find", "crm_find"],
  ["crm", "_find", "crm_find"],
])("%s.%s has the identifier %s", (namespace, name, identifier) =>
  expect(canonicalNames(namespace, name).identifier).toBe(identifier),
);
