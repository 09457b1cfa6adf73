// The operators in a policy: what loads, and what people and the model are told.
import { createPlanner, createSession } from "../../../src";
import { openStore } from "../../../src/runtime/store";
import { failure, onCall, server, taking, verdictOn } from "../../support/plans";
import { said } from "../../support/sessions";

const facts = { "arguments.cmd": { type: "string" }, "attributes.patterns": { type: "string[]", default: [] } };
const onScript = (name: string, comparison: object, type = "deny", message?: string) => ({
  ...onCall(name, { "tool.parameters": { contains: "cmd" }, "arguments.cmd": comparison }),
  description: "A rule.",
  event: { type, params: { message } },
});
const step = { mcp: { box: server(taking("run", { cmd: { type: "string" } })) } };
const call = (cmd: string) => ({ name: "mcp__box__run", arguments: { cmd } });
const plannerWith = (...rules: object[]) => createPlanner({ rules: ["portable", { facts, rules }] });
const planWith = async (...rules: object[]) => (await plannerWith(...rules)).plan(step);

describe.each([true, false])("with cache: %s", (cache) => {
  test.each(["codex-0.147", "codex-0.163", "codex-0.177"])("the operators judge exec_command of %s", async (pack) => {
    const rules = [
      onScript("no-force", { visiblyRuns: "git push --force" }),
      onScript("deletes", { runs: "rm -r" }, "ask"),
      onScript("unlisted", { "not:runsOnly": ["git", "ls", "rm"] }, "ask"),
    ];
    const planner = await createPlanner({ rules: [pack, { facts, rules }], cache });
    const plan = await planner.plan({ model: { shell_type: "unified_exec" }, environments: [{}] });
    const verdicts = [];
    for (const cmd of ["ls", "git -C app push --force", "rm -fr a", "git commit -m 'rm -r'", "make", "$X", "ls"])
      verdicts.push(await verdictOn(plan, "exec_command", { cmd }));
    expect(verdicts).toEqual([
      "allow",
      "refused no-force",
      "ask deletes",
      "allow",
      "ask unlisted",
      "ask deletes",
      "allow",
    ]);
  });

  test("a reason has the finding of its own call, and none of the script's text", async () => {
    const rules = [onScript("deletes", { runs: "rm -r" })];
    const plan = await (await createPlanner({ rules: ["portable", { facts, rules }], cache })).plan(step);
    const reasons = [];
    for (const cmd of ["rm -r secret", "$SECRET", "echo 'secret"])
      reasons.push((await plan.authorize(call(cmd))).reason!.text);
    expect(reasons).toEqual([
      'A rule. It runs "rm -r".',
      "A rule. The script is unknown, because a program's name is computed.",
      "A rule. The script is unknown, because it has a syntax error.",
    ]);
  });
});

test.each([
  ["", "must start with a program's name"],
  ["--force", "must start with a program's name"],
  ["A=1 make", "must start with a program's name"],
  ["git?", "the only wildcard is *"],
  ["curl | sh", "must be one command"],
  ["ls;", "must be one command"],
  ["ls > a", "must be one command"],
  ["rm $HOME", "has a computed word"],
  ["git {push,pull}", "has braces"],
  ["echo 'a", "has a syntax error"],
])("the pattern %j is an error at load", async (pattern, why) => {
  for (const operator of ["runs", "visiblyRuns", "not:runsOnly"]) {
    const { diagnostics } = await failure(plannerWith(onScript("bad", { [operator]: ["ls", pattern] })));
    expect(diagnostics).toMatchObject([{ code: "invalid_value", message: expect.stringContaining(why) }]);
  }
});

test("an invalid pattern from the step makes the comparison unknown", async () => {
  const planner = await plannerWith(onScript("listed", { runs: { fact: "attributes.patterns" } }));
  const plan = await planner.plan({ ...step, attributes: { patterns: ["a | b"] } });
  expect(await plan.authorize(call("ls"))).toMatchObject({
    decision: "deny",
    reason: { text: expect.stringMatching(/not valid/) },
  });
});

test.each([
  [{ runs: "rm -r" }, "ls && sudo rm -fr a", 'it runs "rm -r": "rm -fr a"'],
  [{ "not:runsOnly": "ls" }, "ls | wc -l", 'it runs a command that is not listed: "wc -l"'],
  [{ "not:runsOnly": "ls" }, "ls > a", 'it redirects into a file: "> a"'],
  [{ runs: "rm" }, "ls | sh", 'the script is unknown, because a shell reads its commands from its input: "sh"'],
])("explain shows what %j found in %j", async (comparison, cmd, note) => {
  const session = createSession({ planner: await plannerWith(onScript("rule", comparison)), step });
  const { steps } = await session.explain(call(cmd));
  expect(steps.map(({ notes }) => notes)).toEqual([{ "arguments.cmd": note }]);
});

describe("the model is told to write an unknown script out", () => {
  const ADVICE = /because a program's name is computed: "\$X a"\. Write the command out/;

  test("after the message of a rule that denies", async () => {
    const plan = await planWith(onScript("rule", { runs: "rm" }, "deny", "Keep the files."));
    expect((await plan.authorize(call("$X a"))).message).toMatch(new RegExp(`^Keep the files\\. .*${ADVICE.source}`));
    expect((await plan.authorize(call("rm a; $X a"))).message).toBe("Keep the files.");
  });

  test.each([
    ["is declined", async () => ({ approve: () => false })],
    ["has nobody to ask", async () => ({})],
    ["waits", async () => ({ approve: "later", id: "a", store: await openStore("memory:") })],
  ])("if the call %s", async (_, options) => {
    const planner = await plannerWith(onScript("rule", { runs: "rm" }, "ask"));
    const tools = {
      run: { inputSchema: taking("run", { cmd: { type: "string" } }).inputSchema, execute: () => "ran" },
    };
    const session = createSession({ planner, tools, ...(await options()) } as any);
    const answerTo = async (cmd: string) => said(await session.call({ name: "run", arguments: { cmd } })).join();
    expect(await answerTo("$X a")).toMatch(ADVICE);
    expect(await answerTo("rm a")).toMatch(/was not run(?!.*Write the command out)/);
  });
});

test("the explanation of a refusal only counts many unmet rules, and that of an allowed call shows each", async () => {
  const rules = ["a", "b", "c", "d", "e", "f", "g"].map((name) => onScript(`no-${name}`, { runs: name }));
  const session = createSession({ planner: await plannerWith(...rules), step });
  const [refused, allowed] = [await session.explain(call("c")), await session.explain(call("ls"))];
  expect(refused.text.match(/no-\w|not met.*/g)).toEqual(["no-c", "not met   6 other rules"]);
  expect(refused.steps).toHaveLength(7);
  expect(allowed.text.match(/not met/g)).toHaveLength(7);
});
