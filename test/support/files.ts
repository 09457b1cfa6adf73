import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";

export const ROOT = resolve(__dirname, "../..");

const scratch = mkdtempSync(join(tmpdir(), "specplan-test-"));
afterAll(() => rmSync(scratch, { recursive: true, force: true }));

export function write(path: string, content: unknown) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(
    path,
    typeof content === "string" || content instanceof Uint8Array ? content : JSON.stringify(content, null, 2),
  );
  return path;
}

/** A new folder with these files. What is not text or bytes is written as JSON. */
export function folder(files: Record<string, unknown> = {}) {
  const path = mkdtempSync(join(scratch, "f-"));
  for (const [name, content] of Object.entries(files)) write(join(path, name), content);
  return path;
}

export const file = (content: unknown, name = "rules.json") => join(folder({ [name]: content }), name);

export async function until(test: () => unknown) {
  for (let tries = 0; !(await test()); tries++) {
    if (tries > 1500) throw new Error(`It never came true: ${test}`);
    await new Promise((done) => setTimeout(done, 20));
  }
}
