import { readFileSync } from "node:fs";
import type { Browser, Page } from "playwright-core";
import { file, until } from "../support/files";
import { server, tool } from "../support/plans";
import { serve } from "../support/processes";

(process.env.CHROMIUM ? describe : describe.skip)("the inspector, in Chromium", () => {
  const toggles = file("{}");
  let browser: Browser, page: Page, url: string;
  let trouble: string[];
  const names = () => page.locator(".tool .name").allTextContents();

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
    trouble = [];
    page = await browser.newPage();
    page.on("pageerror", (error) => trouble.push(error.message));
    page.on("request", (request) => request.url().startsWith(url) || trouble.push(request.url()));
    await page.goto(url);
    await page.waitForSelector(".tool");
  });
  afterEach(() => expect(trouble).toEqual([]));

  test("it filters tools, and shows one's path with the rule's text", async () => {
    await page.fill("#filter", "issue");
    expect(await names()).toEqual(["create_issue", "get_issue"]);
    await page.click(".tile.refused");
    await page.click(".tool");
    const decision = await page.textContent(".step.decides");
    for (const text of ["admission", "acme/support-is-read-only", 'attributes.role = "support"', '"operator"'])
      expect(decision).toContain(text);
  });

  test("it shows what a toggle changes, and saves nothing", async () => {
    await page.click(".tool:has-text('get_issue')");
    await page.click("text=Try denying it");
    expect(await page.textContent("#changes li:has-text('github/get_issue')")).toContain("−listed");
    expect(readFileSync(toggles, "utf8")).toBe("{}");
  });

  test("HTML in a tool's name and description stays text", async () => {
    const html = '<img src=x onerror="document.title=1"><b id="injected">';
    await page.fill(
      "#step",
      JSON.stringify({ attributes: { role: "engineer" }, mcp: { [html]: server(tool(html, { description: html })) } }),
    );
    await until(async () => (await names()).includes(html));
    await page.click(".tool");
    expect(await page.textContent("#details .description")).toBe(html);
    expect(await page.locator("img, #injected").count()).toBe(0);
  });

  test("a bad step shows its cause in place of the last plan", async () => {
    await page.fill("#step", '{ "sesion": {} }');
    await until(async () => (await page.textContent("#error"))!.includes('Did you mean "session"'));
    expect(await page.isVisible("#tools")).toBe(false);
  });
});
