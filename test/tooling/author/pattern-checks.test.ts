import { loadPolicy } from "../../../src/runtime/planner/load/load";
import { patternSyntaxWarning } from "../../../src/tooling/author/pattern-checks";
import { allComparedTexts } from "../../../src/tooling/prove/written-values";
import { layer, onCall } from "../../support/plans";

function codesFor(comparison: unknown, from = "arguments.text") {
  const facts = { "arguments.text": { type: "string", from } };
  const policy = loadPolicy(["portable", layer([onCall("r", { "arguments.text": comparison })], { facts })]);
  return allComparedTexts(policy, []).flatMap((text) => patternSyntaxWarning(text)?.code ?? []);
}

test.each([
  [["main", "release/*"]],
  [{ notEqual: "*.md" }],
  [{ glob: "*.{pem,key}" }],
  [{ glob: "^/etc/.*$" }],
  [{ regex: "/\\.env$/i" }],
  [{ regex: "/drop/i" }],
  [{ runs: "git push *" }],
  [{ runs: ["ls", "git push:*"] }],
])("%j is reported", (comparison) => expect(codesFor(comparison)).toEqual(["pattern_syntax"]));

test.each([
  ["*"],
  [{ runs: ["git push", "rm -rf '*'", "git push ... +*", "chmod -R /*"] }],
  [{ glob: "*git push*" }],
  ["SELECT * FROM t"],
  [{ glob: ["release/*", "*.*", "*${a,b}*"] }],
  [{ regex: ["/etc/", "/usr/s", "^/a/.*/"] }],
])("%j is not reported", (comparison) => expect(codesFor(comparison)).toEqual([]));

test.each([
  ["*git push*", ["pattern_syntax"]],
  ["rm -rf *", ["pattern_syntax"]],
  ["*.env*", []],
  ["*Remove-Item *", []],
])("the glob %j on an action's command gives %j", (glob, codes) =>
  expect(codesFor({ glob }, "action.command")).toEqual(codes),
);
