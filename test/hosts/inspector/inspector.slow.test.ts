import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Browser, Page } from "playwright-core";
import { file, folder, until, write } from "../../support/files";
import { all, deny, denyCall, is, numbered, rule, server, taking, tool } from "../../support/plans";
import { serve } from "../../support/processes";
import { deferred } from "../../support/sessions";

(process.env.CHROMIUM ? describe : describe.skip)("the inspector, in Chromium", () => {
  const toggles = file("{}");
  let browser: Browser, page: Page, url: string;
  let pageProblems: string[];
  const names = (on = page) => on.locator(".tool .name").allTextContents();
  const shows = (selector: string, text: string, on = page) =>
    on.locator(selector, { hasText: text }).first().waitFor();
  const focused = () => page.evaluate("document.activeElement.dataset.key ?? document.activeElement.id");
  const settled = () => page.waitForSelector("#columns[aria-busy=false]");
  const fillStep = async (step: unknown) => {
    await page.fill("#step", typeof step === "string" ? step : JSON.stringify(step));
    await settled();
  };
  const engineer = (more: object) => ({ attributes: { role: "engineer" }, ...more });

  async function open(address: string, ready = ".tool") {
    const opened = await browser.newPage();
    opened.on("pageerror", (error) => pageProblems.push(error.message));
    opened.on(
      "request",
      (request) => request.url().startsWith(new URL(address).origin) || pageProblems.push(request.url()),
    );
    await opened.goto(address);
    await opened.waitForSelector(ready);
    return opened;
  }

  /** Starts a service on files that the test can change, and opens its inspector. */
  async function openOwnService(files: object, ...more: string[]) {
    const cwd = folder({ rules: { rules: [] }, toggles: {}, "s.json": server("get", "put"), ...files });
    const args = "--rules portable --rules rules --toggles toggles --mcp s.json".split(" ");
    const running = await serve([...args, ...more], { cwd });
    page = await open(running.url, "#policy code:not(:empty)");
    await settled();
    return { ...running, save: (name: string, content: unknown) => write(join(cwd, name), content) };
  }

  beforeAll(async () => {
    const { chromium } = await import("playwright-core");
    ({ url } = await serve(["--rules", "examples/read-only-by-role", "--toggles", toggles]));
    browser = await chromium.launch({
      executablePath: process.env.CHROMIUM,
      args: ["--disable-background-networking"],
    });
  });
  afterAll(() => browser.close());

  beforeEach(async () => {
    pageProblems = [];
    page = await open(url);
  });
  afterEach(async () => {
    await Promise.all(browser.contexts().map((context) => context.close()));
    expect(pageProblems).toEqual([]);
  });

  test("the filter narrows the list, and a tool's details show its path with each rule's source", async () => {
    for (const text of ["issue ", "github/*_issue", "*_iss?e"]) {
      await page.fill("#filter", text);
      expect(await names()).toEqual(["create_issue", "get_issue"]);
    }
    await page.click(".tile.refused");
    await page.click(".tool");
    const decision = await page.textContent(".step.decides");
    for (const text of ["admission", "acme/support-is-read-only", 'attributes.role = "support"', '"when"'])
      expect(decision).toContain(text);
    await page.click(".total");
    await page.selectOption("#example", "The chat API");
    await settled();
    await page.fill("#filter", "mcp__docs__fetch");
    expect(await names()).toEqual(["fetch"]);
  });

  test("trial toggles get no duplicates, keep their comments, are not saved, and can be cleared while the step is invalid", async () => {
    await page.fill("#toggles", "{ /* Mine. */ }");
    await page.click(".tool:has-text('fetch')");
    await page.dblclick("text=Try denying it");
    await page.selectOption("#toolMode", "direct");
    await shows("#changes li", "docs/fetch −listed");
    await settled();
    expect(await page.inputValue("#toggles")).toBe(
      '{ /* Mine. */ "deny": ["docs/fetch"], "values": { "toolMode": "direct" } }',
    );
    expect(readFileSync(toggles, "utf8")).toBe("{}");

    await fillStep("{");
    await page.click("#reset");
    expect([
      await page.inputValue("#toggles"),
      await page.inputValue("#toolMode"),
      await page.textContent("#changes"),
    ]).toEqual(["", "", ""]);
  });

  test("HTML in a tool's name and description stays text", async () => {
    const html = '<img src=x onerror="document.title=1"><b id="injected">';
    await fillStep(engineer({ mcp: { [html]: server(tool(html, { description: html })) } }));
    expect(await names()).toEqual([html]);
    await page.click(".tool");
    expect(await page.textContent("#details .description")).toBe(html);
    expect(await page.locator("img, #injected").count()).toBe(0);
  });

  test("a step may have comments, an error has its line and column, and a replaced step can be restored", async () => {
    await fillStep('{\n  "sesion": {} }');
    expect(await page.textContent("#error")).toMatch(/^step:2:3: .*Did you mean "session"/);
    expect(await page.isVisible("#tools")).toBe(false);
    await fillStep('{\n\n "a" 1 }');
    expect(await page.textContent("#error")).toMatch(/^step:3:6: /);

    const pasted = '// Mine.\n{ "attributes": { "role": "engineer" }, "dynamicTools": [{ "name": "mine" },], }';
    await fillStep(pasted);
    expect(await names()).toEqual(["mine"]);
    await page.selectOption("#example", "Code Mode only");
    await page.selectOption("#example", "Your own step");
    expect(await page.inputValue("#step")).toBe(pasted);
    await page.selectOption("#example", "Code Mode only");
    await page.type("#step", " ");
    await page.selectOption("#example", "Your earlier step 1");
    expect(await page.inputValue("#step")).toBe(pasted);
  });

  test("the page follows toggles, rules and catalogs, and shows a broken file's error above the last valid plan", async () => {
    const { save, ask } = await openOwnService({});
    await page.click(".tool:has-text('put')");
    await shows("#details .badge", "listed");
    save("toggles", { deny: ["s/put"] });
    await shows(".tool:has-text('put')", "denied");
    expect(await page.textContent("#why")).toMatch(/^denied.*The toggle deny "s\/put"/);
    expect(await page.textContent("#policy code")).toBe((await ask("/v1/policy")).json.revision);
    expect(await page.textContent("#in-force")).toBe('deny "s/put"');

    save("rules", { rules: [deny("acme/no-get", is("tool.key", "s/get"))] });
    await shows(".tool", "acme/no-get");
    save("s.json", server("get", "put", "new"));
    await shows(".tool", "new");
    for (const name of ["rules", "s.json"]) save(name, "{");
    await shows("#stale", "s.json:1:2");
    await shows("#stale", "rules:1:2");
    expect(await names()).toEqual(["get", "new", "put"]);
  });

  test("a link restores the step, trial toggles, filter and tool, and never contains the token", async () => {
    const locked = await serve(["--rules", "portable"], { env: { SPECPLAN_TOKEN: "sesame" } });
    page = await open(locked.url, "text=needs its token");
    expect(await focused()).toBe("token");
    await page.fill("#token", "wrong");
    await page.focus("#step");
    await shows("#token-text", "That token is wrong");
    expect(await focused()).toBe("token");
    await page.fill("#token", "sesame");
    await page.waitForSelector(".tool");

    await fillStep({ mcp: { "ü&#": server("get", "got", "put") } });
    await page.selectOption("#toolMode", "code_mode");
    await page.fill("#filter", "/g");
    await page.click(".tool:has-text('got')");
    await shows("#why", "code_mode");
    const link = page.url();
    const stored = await page.evaluate(
      "JSON.stringify([history.state, localStorage, sessionStorage, document.cookie])",
    );
    expect(link + stored).not.toContain("sesame");

    await page.reload();
    for (const each of [page, await open(link, "#token")]) {
      await each.fill("#token", "sesame");
      await shows("#why", "code_mode", each);
      expect([(await names(each)).length, await each.textContent("#tool-title")]).toEqual([2, "ü&#/got"]);
      expect([await each.inputValue("#filter"), await each.inputValue("#toolMode")]).toEqual(["/g", "code_mode"]);
    }
  });

  test("trial toggles can fix a plan that fails", async () => {
    await openOwnService({ rules: { rules: [rule("acme/stop", "verdict", all(), "fail", { message: "No." })] } });
    await shows("#error", "acme/stop");
    await page.fill("#toggles", '{ "rules": { "acme/stop": false } }');
    await shows("#changes", "no longer fails");
    expect([await names(), await page.textContent("#error")]).toEqual([["get", "put"], ""]);
  });

  test("the page names the toggle behind a change, explains a tool that was not offered, and shows scopes and the shadow", async () => {
    const scoped = [
      {
        name: "canary",
        where: { "attributes.tenant": ["acme"] },
        values: { toolMode: "direct", webSearch: "disabled" },
      },
      { name: "old", until: "2020-01-01T00:00:00Z" },
    ];
    const { ask } = await openOwnService(
      { toggles: { scoped }, candidate: { deny: ["s/put"] } },
      "--shadow-toggles",
      "candidate",
    );
    const step = {
      attributes: { tenant: "acme" },
      model: { tool_mode: "code_mode_only" },
      config: { web_search: "live" },
      mcp: { s: "s" },
    };
    await fillStep(step);
    expect(await page.textContent("#applied")).toContain("canary");
    expect(await page.locator("#in-force .badge").allTextContents()).toEqual(["applies", "expired"]);
    await page.click(".tool:has-text('get')");
    await shows("#why", 'values.toolMode = "direct" (scoped "canary") decides. Without it: nested');
    await page.click(".absent:has-text('web_search')");
    await shows("#why", 'values.webSearch = "disabled" (scoped "canary") decides');

    await ask("/v1/plan", { mcp: { s: "s" } });
    await shows("#shadow", "1 of 1 real plans differ");
    expect(await page.textContent("#shadow")).toContain("s/put narrowed");
  });

  test("a call can be tried with arguments and a history", async () => {
    const rules = [
      denyCall("acme/late", is("calledTools", "s/get", "contains"), is("arguments.amount", 5, "greaterThan")),
    ];
    await openOwnService({
      rules: { facts: { "arguments.amount": { type: "number" } }, rules },
      "s.json": server("get", taking("pay", { amount: { type: "number" } })),
    });
    await page.click(".tool:has-text('pay')");
    await page.click("button:has-text('Try a call')");
    expect(await focused()).toBe("arguments");
    await page.fill("#arguments", '{ "amount": 9 }');
    await page.click("text=Decide the call");
    await shows("#verdict .badge", "allow");
    await page.fill("#history", "s/get");
    await shows("#verdict .step.decides", "acme/late");
    expect(await page.textContent("#verdict")).toMatch(/^deny refused[^]*arguments\.amount = 9/);
    await page.fill("#arguments", '{ "amount": "9" }');
    await shows("#verdict", "invalid_arguments");
    expect(page.url()).not.toContain("amount");
  });

  test("result rules are worded as such, and a count is explained in a new or a named conversation", async () => {
    const rules = [
      denyCall("acme/once", is("payments", 1, "greaterThan")),
      rule("acme/mask", "result", all(), "redact", { kinds: ["card"] }),
    ];
    await openOwnService({
      rules: { facts: { payments: { type: "number", calls: "s/pay" } }, rules },
      "s.json": server("pay"),
    });
    const data = { step: { mcp: { s: server("pay") } }, conversation: "chat-7", name: "pay" };
    await page.request.post(new URL("/v1/admit", page.url()).href, { data });
    await page.click(".tool:has-text('pay')");
    await shows("#why", "Parts of a result may be masked by acme/mask");
    await page.click("text=Decide the call");
    await shows("#verdict .badge", "allow");
    await shows("#verdict", "in a new conversation");
    await page.fill("#conversation", "chat-7");
    await shows("#verdict .badge", "deny");
    expect(await page.textContent("#verdict")).toMatch(/payments = 2payments: /);
  });

  test("the page shows that a slow server is busy, drops a late response, and offers a retry when the server is down", async () => {
    const [held, release] = [deferred(), deferred()];
    await page.route("**/inspect", async (route) => {
      if (route.request().postData()!.includes("slow")) await (held.settle(), release);
      await route.continue();
    });
    await page.fill("#step", JSON.stringify(engineer({ mcp: { s: server("slow") } })));
    await held;
    expect(await page.textContent("#busy")).toContain("Waiting");
    await fillStep(engineer({ mcp: { s: server("quick") } }));
    release.settle();
    await page.waitForResponse("**/v1/policy");
    expect([await names(), await page.textContent("#busy")]).toEqual([["quick"], ""]);

    await page.route("**/inspect", (route) => route.fulfill({ status: 502, body: "<h1>" }));
    await page.click(".tool");
    await shows("#down", "status 502");
    await page.unrouteAll();
    await page.context().setOffline(true);
    await shows("#down", "cannot be reached. What is shown may be out of date.");
    await page.click("#retry");
    await page.context().setOffline(false);
    await shows("#why", "listed");
    await page.waitForSelector("#down", { state: "hidden" });
  });

  test.each([375, 1000, 1160, 1280])(
    "at %i px the details are in view and reachable by keyboard, and nothing is cut off",
    async (width) => {
      await page.setViewportSize({ width, height: 700 });
      const mcp = { a_server_with_a_long_name: numbered(150, "a_tool_with_a_name_that_is_long_"), b: numbered(3) };
      await fillStep(engineer({ model: { tool_mode: "code_mode", supports_search_tool: true }, mcp }));
      await page.reload();
      await page.waitForSelector(".tool");
      const counts = (await page.locator("#tiles b").allTextContents()).map(Number);
      expect([counts.pop(), counts.reduce((sum, count) => sum + count)]).toEqual(Array(2).fill((await names()).length));

      for (const key of ["Tab", "Enter", "Tab", "PageDown", "PageDown", "PageDown", "Enter"])
        await page.keyboard.press(key);
      await page.waitForSelector("#why .path");
      const key = await focused();
      expect(await page.textContent("#tool-title")).toBe(key);
      const isOnTop = (selector: string) =>
        page.evaluate(`(() => {
        const element = document.querySelector("${selector}"), box = element.getBoundingClientRect();
        return element.contains(document.elementFromPoint(box.x + 4, box.y + box.height / 2));
      })()`);
      expect([await isOnTop("#tool-title"), await isOnTop("#tools :focus")]).toEqual([true, true]);
      const cut = `[...document.querySelectorAll("html, body :not(#skip)")].filter((each) => each.clientWidth > 0 && each.scrollWidth > each.clientWidth + 1).map((each) => each.id || each.className)`;
      expect(await page.evaluate(cut)).toEqual([]);

      await page.keyboard.press("Tab");
      expect(await focused()).toBe("close");
      await page.keyboard.press("Escape");
      await until(async () => (await focused()) === key && !(await page.isVisible("#tool")));
    },
  );
});
