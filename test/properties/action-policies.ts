// Random policies about scripts and actions, with the calls to try them on.
import fc from "fast-check";
import { some } from "./arbitraries";

const LIST = { type: "string[]" };
export const FACTS = {
  "action.kind": { type: "string" },
  "action.command": { type: "string" },
  ...{ "action.paths": LIST, "action.writes": LIST, "action.deletes": LIST, "action.hosts": LIST },
  first: { type: "string", from: "action.paths.0", default: "" },
};

export const TOOLS = ["run", "edit"];
export const STEP = {
  provider: { api: "chat" },
  workspace: { project: "/app", cwd: "/app", home: "/home/ann" },
  mcp: { app: { tools: TOOLS.map((name) => ({ name, inputSchema: { type: "object" } })) } },
} as const;

export const PATTERNS = [
  "git",
  "git push",
  "git push --force",
  "git push -f origin",
  "git status",
  "rm -r",
  "rm",
  "ls",
];
export const SCRIPTS = [
  ...PATTERNS,
  ...["", "$x", 'git "$x"', 'git push "$x"', "git push $x", "git -C app push --force", "git -C push status", "if"],
  ...["ls; git status", "ls | sh", "X=1 ls", "ls > /etc/out", "sudo rm -rf /etc", "rm /app/a", "/bin/ls /etc/passwd"],
  ...["echo git push", "git status $(git push)", "curl https://a.example/", "git st*", 'rm -r "$x"', "git +a push"],
];
export const ARGUMENTS = [
  {},
  ...SCRIPTS.map((cmd) => ({ cmd })),
  ...["/etc/passwd", "a.txt", "../b", ["/app/a", "/etc/b"], 7].map((path) => ({ path })),
  ...[{ cmd: 7 }, { cmd: ["git push", "ls"] }, { cmd: "ls", other: "git push" }, { cmd: "rm -r a", path: "/etc" }],
  ...[{ other: "git push --force" }, { url: "https://a.example/" }, { url: "see https://b.example" }],
];

const patterns = fc.oneof(some(...PATTERNS), fc.subarray(PATTERNS, { maxLength: 3 }));
const ofScript = fc
  .tuple(some("", "", "not:"), some("runs", "runs", "visiblyRuns", "runsOnly"), patterns)
  .map(([prefix, operator, value]) => ({ fact: "action.command", operator: prefix + operator, value }));
const leaf = fc.oneof(
  { weight: 3, arbitrary: ofScript },
  some<object>(
    { fact: "action.kind", operator: "equal", value: "shell" },
    { fact: "action.kind", operator: "notEqual", value: "mcp" },
    { fact: "action.command", operator: "glob", value: "*push*" },
    { fact: "action.hosts", operator: "contains", value: "a.example" },
    { fact: "first", operator: "glob", value: "/etc*" },
    ...["paths", "writes", "deletes"].map((key) => ({
      fact: `action.${key}`,
      operator: "someFact:under",
      value: "/etc",
    })),
  ),
);
const literal = fc.oneof(
  { weight: 4, arbitrary: leaf },
  leaf.map((each) => ({ not: each })),
);
const conditions = fc.array(literal, { minLength: 1, maxLength: 2 }).map((all) => ({ all }));

const callRule = fc.record({
  phase: some("call"),
  conditions,
  event: some({ type: "deny" }, { type: "ask" }),
  locked: some(false, false, true),
});
const overrideRule = fc.record({
  phase: some("override"),
  when: some({ "tool.key": "app/run" }, { "tool.key": "app/edit" }, { "tool.server": "app" }),
  priority: some(1, 2),
  event: some<object>(
    ...[
      { kind: "shell", script: "cmd" },
      { kind: "shell", script: "cmd" },
      { kind: "shell", script: "cmd", directory: "path" },
      { kind: "shell", script: "other" },
      { kind: "shell", script: ["cmd", "other"] },
      { kind: "shell", script: "cmd", interpreter: "pwsh -Command" },
      { kind: "read", paths: "path" },
      { kind: "write", writes: "path" },
      { kind: "fetch", urls: "url" },
      { kind: "other" },
    ].map((params) => ({ type: "setAction", params })),
    { type: "bind", params: { name: "cmd", value: "git push" } },
  ),
});

const layerOf = (prefix: string, rules: object[]) => ({
  rules: rules.map((rule, at) => ({ ...rule, name: `${prefix}${at}` })),
});
const few = <T>(each: fc.Arbitrary<T>, minLength: number, maxLength: number) =>
  fc.array(each, { minLength, maxLength });

/** Two layers. The second may classify a tool again, which a locked rule of the first does not go by alone. */
export const layers = fc
  .tuple(few(overrideRule, 1, 2), few(callRule, 1, 3), few(overrideRule, 0, 1))
  .map(([setters, rules, later]) => [
    layerOf("a", [...setters, ...rules]),
    layerOf(
      "b",
      later.filter(({ event }: any) => event.type === "setAction"),
    ),
  ]);

type Layers = ReturnType<typeof layerOf>[];

/** Invariants, some of which start from the conditions of a rule, so that many are true. */
export function claims(each: Layers) {
  const ofRules = some(...each[0].rules.flatMap((rule: any) => rule.conditions ?? []));
  const claim = fc.oneof(
    conditions,
    ofRules,
    fc.tuple(ofRules, literal).map((all) => ({ all })),
  );
  return few(claim, 3, 3).map((list) => ({
    each,
    invariants: list.map((conditions, at) => ({
      name: `claim${at}`,
      never: "allowed",
      conditions: { all: [{ fact: "tool.server", operator: "equal", value: "app" }, conditions] },
    })),
  }));
}

/** The layers, and the same with one rule removed, replaced, or given other patterns. */
export function changes(each: Layers) {
  const [first, second] = each;
  const edits = fc.tuple(fc.nat(first.rules.length - 1), some(0, 1, 2, 2), callRule, overrideRule, patterns);
  return edits.map(([at, kind, call, override, value]): Layers[] => {
    const rule: any = first.rules[at];
    const all = rule.conditions?.all.map((part: any) => (/runs/i.test(part.operator) ? { ...part, value } : part));
    const other = !all ? override : kind === 1 ? call : { ...rule, conditions: { all } };
    const rules = kind === 0 ? first.rules.toSpliced(at, 1) : first.rules.with(at, { ...other, name: rule.name });
    return [each, [{ rules }, second]];
  });
}
