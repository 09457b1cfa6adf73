import { chmodSync, existsSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { parse } from "jsonc-parser";
import { createPlanner } from "../../src";
import { mergeToggles, togglesRevision } from "../../src/core/policy/toggles";
import { applyEdits, changesBetween, reversal } from "../../src/runtime/planner/toggle-edits";
import { JsonDocument } from "../../src/util/document";
import { RUNS } from "../properties/arbitraries";
import { cliInProcess } from "../support/cli";
import { file, folder, until, write } from "../support/files";
import { serve } from "../support/processes";

const toggle = (path: string, command: string, ...more: string[]) =>
  cliInProcess(["toggle", ...command.split(" "), ...more, "--rules", "portable", "--toggles", path], {
    env: { SPECPLAN_USER: "oncall" },
  });
const textOf = (path: string) => readFileSync(path, "utf8");
const read = (path: string) => parse(textOf(path));
const history = async (path: string) => JSON.parse((await toggle(path, "history --format json")).stdout).entries;

describe("scoped entries", () => {
  test("the flags create an entry, and the same command with a higher percent changes it", async () => {
    const [path, start] = [file("{}"), Date.now()];
    await toggle(path, "deny a/* --where attributes.tenant=acme,42 --for 1h30m --name incident --reason", "Why not");
    await toggle(path, "set values.toolMode code_mode --percent 5 --by attributes.tenant");
    const { name } = read(path).scoped[1];
    await toggle(path, "set values.toolMode code_mode --percent 20 --by attributes.tenant");
    await toggle(path, "ask b/* --name incident");
    const where = { "attributes.tenant": ["acme", "42", 42] };
    expect(read(path).scoped).toEqual([
      { name: "incident", where, until: expect.any(String), reason: "Why not", deny: ["a/*"], ask: ["b/*"] },
      { name, percent: 20, by: "attributes.tenant", values: { toolMode: "code_mode" } },
    ]);
    expect(Math.floor((Date.parse(read(path).scoped[0].until) - start) / 600_000)).toBe(9);

    expect((await toggle(path, "set values.toolMode direct")).stderr).toContain(`scoped "${name}"`);
    await toggle(path, `scope ${name} --percent 50`);
    await toggle(path, "undeny a/* --name incident");
    await toggle(path, "unask b/* --name incident");
    expect(read(path).scoped).toEqual([expect.objectContaining({ name, percent: 50 })]);
  });

  test("show marks expired entries, and prune removes only those", async () => {
    const scoped = ["2020", "2999", "2021"].map((year) => ({
      name: year,
      until: `${year}-01-01T00:00:00Z`,
      deny: ["a"],
    }));
    const path = file({ scoped });
    expect((await toggle(path, "show")).stdout.match(/"\d+"(?=.*\(expired\))/g)).toEqual(['"2020"', '"2021"']);
    await toggle(path, "prune");
    expect(read(path)).toEqual({ scoped: [scoped[1]] });
  });

  test.each([
    ["deny a --for 2", "such as 90s"],
    ["deny a --until 2020-01-01T00:00:00Z", "has passed"],
    ["deny a --percent 5", "go together"],
    ["deny a --where acme", "PATH=VALUE"],
    ["deny a --name typo", "no scoped entry"],
    ["undeny x", 'add --name "n"'],
    ["undo --where attributes.a=b", "takes no --where"],
    ["deny a --wait localhost:1", "A replica is a URL"],
  ])("%s writes nothing", async (command, cause) => {
    const path = file({ scoped: [{ name: "n", deny: ["x"] }] });
    const before = textOf(path);
    const { code, stderr } = await toggle(path, command);
    expect([code, stderr, textOf(path)]).toEqual([2, expect.stringContaining(cause), before]);
    expect(existsSync(`${path}.journal`)).toBe(false);
  });
});

describe("the journal", () => {
  test("records who, when, why and the revisions, and history escapes control characters", async () => {
    const path = file("{}");
    chmodSync(path, 0o600);
    const statusOf = async () => (await createPlanner({ rules: "portable", toggles: path })).status();
    const was = await statusOf();
    await toggle(path, "deny a --reason", "Refunds\n\u001b[2Jtwice");
    const { revision, togglesRevision } = await statusOf();
    await toggle(path, "deny b --dry-run");
    expect(await history(path)).toEqual([
      {
        ...{ id: 1, time: expect.stringMatching(/Z$/), user: "oncall", action: "deny" },
        reason: "Refunds\n\u001b[2Jtwice",
        before: { revision: was.revision, togglesRevision: was.togglesRevision },
        after: { revision, togglesRevision },
        changes: [{ section: "deny", name: "a", to: true }],
      },
    ]);
    expect((await toggle(path, "history")).stdout).toMatch(
      /oncall {2}deny\n {3}reason: Refunds[ -~]+twice\n {3}\+ deny "a"/,
    );
    expect([read(`${path}.journal`).formatVersion, statSync(`${path}.journal`).mode & 0o777]).toEqual([1, 0o600]);
  });

  test("undo reverts changes in reverse order, and keeps manual edits", async () => {
    const path = file('{ "values": { "toolMode": "direct" } }');
    await toggle(path, "set values.webSearch disabled");
    await toggle(path, "set values.toolMode code_mode");
    await toggle(path, "deny a");
    write(path, `// By hand.\n${textOf(path).replace('"a"', '"a", "b"').replace("disabled", "cached")}`);
    expect([(await toggle(path, "undo")).code, (await toggle(path, "undo")).code]).toEqual([0, 0]);
    expect(await toggle(path, "undo")).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("values.webSearch has been edited"),
    });
    expect(await toggle(path, "undo")).toMatchObject({ code: 2, stderr: expect.stringContaining("no change") });
    expect(textOf(path)).toBe(
      '// By hand.\n{ "values": { "toolMode": "direct", "webSearch": "cached" }, "deny": ["b"] }',
    );
  });

  test("undo keeps an entry's scope if a deny was added to the entry by hand", async () => {
    const path = file("{}");
    await toggle(path, "deny a --where attributes.tenant=acme --name n");
    write(path, textOf(path).replace('["a"]', '["a", "b"]'));
    await toggle(path, "undo");
    expect(read(path)).toEqual({ scoped: [{ name: "n", where: { "attributes.tenant": ["acme"] }, deny: ["b"] }] });
  });

  test("reverting any sequence of edits restores the first revision and keeps the comments", () => {
    const first = new JsonDocument(
      "t",
      '{ // One.\r\n  "deny": ["a",], /* Two. */\r\n  "scoped": [\r\n    { "name": "x", "ask": ["a"] },\r\n    { "name": "y", "rules": { "a": true } },\r\n    { "name": "z" },\r\n  ],\r\n}',
    );
    const scope = fc.constantFrom(undefined, "x", "y", "new");
    const name = fc.constantFrom("a", "b");
    const edit = fc.oneof(
      fc.record({ scope, section: fc.constantFrom("deny", "ask"), name, value: fc.constantFrom(true, undefined) }),
      fc.record({ scope, section: fc.constant("rules"), name, value: fc.constantFrom(true, false, undefined) }),
      fc.record({ scope: fc.constantFrom("x", "y", "new"), value: fc.constantFrom(undefined, {}, { reason: "r" }) }),
    );
    const drops = fc
      .subarray(["x", "y", "z", "new"])
      .map((names) => names.map((scope) => ({ scope, value: undefined })));
    const revisionOf = ({ value }: JsonDocument) => togglesRevision(mergeToggles([value as object]));
    const property = fc.property(
      fc.array(
        fc.oneof(
          edit.map((each) => [each]),
          drops,
        ),
        { maxLength: 6 },
      ),
      (edits: any[]) => {
        const documents = [first];
        for (const each of edits) {
          try {
            documents.push(applyEdits(documents.at(-1)!, each));
          } catch (error: any) {
            expect(error.message).toContain("has no");
          }
        }
        let now = documents.at(-1)!;
        for (let at = documents.length - 1; at > 0; at--) {
          const { edits: back, conflicts } = reversal(
            changesBetween(documents[at - 1].value, documents[at].value),
            now.value,
          );
          now = applyEdits(now, back);
          expect([conflicts, revisionOf(now)]).toEqual([[], revisionOf(documents[at - 1])]);
        }
        expect(now.text).toMatch(/One\.[^]*Two\./);
      },
    );
    fc.assert(property, { ...RUNS, numRuns: 10 * RUNS.numRuns });
  });

  test("thousands of entries are removed, and restored in order, in one pass each", () => {
    const scoped = Array.from({ length: 3000 }, (_, at) => ({ name: `e${at}`, reason: "r", deny: [`t${at}`] }));
    const first = new JsonDocument("t", JSON.stringify({ scoped }, null, 1));
    const gone = scoped.filter((_, at) => at % 3 !== 1).map(({ name }) => ({ scope: name, value: undefined }));
    const pruned = applyEdits(first, gone);
    expect(pruned.value).toEqual({ scoped: scoped.filter((_, at) => at % 3 === 1) });
    const { edits } = reversal(changesBetween(first.value, pruned.value), pruned.value);
    expect([edits.length, applyEdits(pruned, edits).value]).toEqual([2000, { scoped }]);
  });

  test.each(["{", '{ "formatVersion": 2 }'])(
    "an unreadable journal (%s) is left unchanged, and does not block a deny",
    async (text) => {
      const path = file("{}");
      write(`${path}.journal`, text);
      expect(await toggle(path, "deny a")).toMatchObject({ code: 0, stderr: expect.stringContaining("not recorded") });
      expect([read(path), textOf(`${path}.journal`), (await toggle(path, "undo")).code > 0]).toEqual([
        { deny: ["a"] },
        text,
        true,
      ]);
    },
  );
});

describe("a file that went missing", () => {
  test("is recreated from its journal", async () => {
    const path = file('{ "deny": ["a"] } // Why.');
    await toggle(path, "deny b");
    rmSync(path);
    expect(await toggle(path, "deny c")).toMatchObject({ code: 0, stderr: expect.stringContaining("was missing") });
    expect(textOf(path)).toBe('{ "deny": ["a", "b", "c"] } // Why.');
  });

  test.each([false, true])(
    "a planner keeps the toggles that the recreated file lacks, until they are written back (journal: %s)",
    async (hasJournal) => {
      const path = file("{}");
      if (hasJournal) await toggle(path, "ask q");
      write(path, { deny: ["a"], values: { webSearch: "disabled" } });
      const planner = (await createPlanner({ rules: "portable", toggles: path })).on("reloadError", () => undefined);
      rmSync(path);
      await toggle(path, "deny b");
      const { toggles, lastError } = await planner.reload();
      expect(toggles).toMatchObject({ deny: ["a", "b"], values: { webSearch: "disabled" } });
      expect(lastError!.message).toContain('without: values.webSearch = "disabled"; deny "a"');

      write(path, toggles);
      expect((await planner.reload()).lastError).toBeNull();
      write(path, {});
      expect(await planner.reload()).toMatchObject({ toggles: { deny: [] }, lastError: null });
    },
  );

  test("a missing folder is reported without waiting for a lock", async () => {
    const { code, stderr } = await toggle(join(folder(), "gone", "toggles.json"), "deny a");
    expect([code, stderr]).toEqual([2, expect.stringMatching(/Cannot write in .*gone": no such file/)]);
  });
});

describe("--wait", () => {
  test("returns once every replica has the change, whether or not the command names all their files", async () => {
    const [common, team] = [file({ deny: ["a/*"] }), file("{}")];
    const args = ["--rules", "portable", "--toggles", common, "--toggles", team];
    const replicas = [await serve(args), await serve(args)];
    const wait = ["--timeout", "25", "--wait", ...replicas.map(({ url }) => url)];
    const denies = () =>
      Promise.all(replicas.map(async ({ ask }) => (await ask("/v1/policy")).json.toggles.deny.join()));

    const { code, stdout } = await cliInProcess(["toggle", "deny", "c/*", ...args, "--edit", common, ...wait]);
    expect([code, await denies()]).toEqual([0, ["a/*,c/*", "a/*,c/*"]]);
    expect(stdout).toContain(`togglesRevision ${(await replicas[0].ask("/v1/policy")).json.togglesRevision}\n`);
    expect([(await toggle(team, "deny b/*", ...wait)).code, await denies()]).toEqual([0, Array(2).fill("a/*,c/*,b/*")]);
    expect([(await toggle(team, "undo", ...wait)).code, await denies()]).toEqual([0, ["a/*,c/*", "a/*,c/*"]]);
  });

  test("fails, and names each lagging replica with the reason", async () => {
    const [path, other] = [file("{}"), file("{}")];
    const [lagging, locked, gone] = await Promise.all([
      serve(["--toggles", other]),
      serve(["--toggles", path], { env: { SPECPLAN_TOKEN: "sesame" } }),
      serve([]),
    ]);
    write(other, "{");
    gone.child.kill();
    await until(async () => gone.child.exitCode !== null && (await lagging.ask("/v1/policy")).json.lastError);
    const { code, stderr } = await toggle(path, "deny a --timeout 0.3 --wait", lagging.url, locked.url, gone.url);
    expect([code, read(path)]).toEqual([1, { deny: ["a"] }]);
    expect(stderr).toMatch(
      new RegExp(`${lagging.url}: .*files are bad.*\n  ${locked.url}: .*token.*\n  ${gone.url}: it does not answer`),
    );
    const token = ["--token-file", file("sesame\n", "token")];
    expect((await toggle(path, "show --timeout 25", ...token, "--wait", locked.url)).code).toBe(0);
  });
});
