// The tests that every `StoreBackend` must pass. To test your own backend, copy this file, import the two types from
// "specplan/store", and call `testBackendContract` in a Jest test file.
import { randomUUID } from "node:crypto";
import { setTimeout } from "node:timers/promises";
import type { StoreBackend, StoreWrite } from "../../../src/runtime/store/backend";

const HOUR_MS = 3_600_000;

export function put(key: string, value: string | undefined, expected?: string, ttlMs = HOUR_MS): StoreWrite {
  return { key, expected, value, ttlMs };
}

export async function listed(backend: StoreBackend, prefix: string) {
  const values: string[] = [];
  for await (const value of backend.list(prefix)) values.push(value);
  return values.sort();
}

/** @param connect Returns a new client of the same database on each call. The database need not be empty. */
export function testBackendContract(connect: () => StoreBackend | Promise<StoreBackend>) {
  let backend: StoreBackend, other: StoreBackend;
  let prefix: string, a: string, b: string, c: string;

  beforeEach(async () => {
    [backend, other] = [await connect(), await connect()];
    prefix = `${randomUUID()}:`;
    [a, b, c] = ["a", "b", "c"].map((name) => prefix + name);
  });
  afterEach(() => Promise.all([backend.close(), other.close()]));

  const read = (...keys: string[]) => Promise.all(keys.map((key) => other.get(key)));

  test("a key is created, replaced and deleted, and another client sees each commit at once", async () => {
    let expected: string | undefined;
    expect(await other.get(a)).toBeUndefined();
    for (const value of ["1", "2", undefined, "3"]) {
      expect(await backend.commit([put(a, value, expected)])).toBe(true);
      expect(await other.get(a)).toBe(value);
      expected = value;
    }
  });

  test.each([
    ["absent", "1"],
    ["absent", ""],
    ["1", undefined],
    ["1", "2"],
    ["1", "1.0"],
    ["x", "X"],
    ["x", "x "],
    ["", undefined],
    ["\u00e9", "e\u0301"],
  ])("a key that is %j conflicts with a write that expects %j", async (held, expected) => {
    const value = held === "absent" ? undefined : held;
    await backend.commit([put(a, value)]);
    expect(await backend.commit([put(a, "new", expected)])).toBe(false);
    expect(await backend.commit([put(a, undefined, expected)])).toBe(false);
    expect(await other.get(a)).toBe(value);
  });

  test("a commit applies all of its writes or none", async () => {
    await backend.commit([put(a, "1"), put(b, "1")]);
    const writes = [put(a, "2", "1"), put(b, undefined, "1"), put(c, "2")];
    for (const conflict of writes) {
      const stale = writes.map((write) => (write === conflict ? { ...write, expected: "stale" } : write));
      expect(await backend.commit(stale)).toBe(false);
      expect(await read(a, b, c)).toEqual(["1", "1", undefined]);
    }
    expect(await backend.commit(writes)).toBe(true);
    expect(await read(a, b, c)).toEqual(["2", undefined, "2"]);
  });

  test("a commit that changes nothing succeeds", async () => {
    expect(await backend.commit([])).toBe(true);
    expect(await backend.commit([put(a, undefined)])).toBe(true);
  });

  test("an expired key counts as absent", async () => {
    await backend.commit([put(a, "old", undefined, 1), put(b, "kept")]);
    await setTimeout(20);
    expect(await read(a, b)).toEqual([undefined, "kept"]);
    expect(await listed(other, prefix)).toEqual(["kept"]);
    expect(await other.commit([put(a, "new", "old")])).toBe(false);
    expect(await other.commit([put(a, "new")])).toBe(true);
  });

  test("each write replaces the key's lifetime", async () => {
    const tenYears = 10 * 365 * 24 * HOUR_MS;
    await backend.commit([put(a, "1"), put(b, "1", undefined, 500)]);
    await backend.commit([put(a, "1", "1", 1)]);
    // On a slow machine, the first lifetime may already be over.
    if (!(await backend.commit([put(b, "1", "1", tenYears)]))) await backend.commit([put(b, "1", undefined, tenYears)]);
    await setTimeout(520);
    expect(await read(a, b)).toEqual([undefined, "1"]);
  });

  test("values come back exactly", async () => {
    const values = ["", " ", "=", "007", "1e3", "null", "\r\n+OK\r\n", "'; --", '"\\', "\ufeffé😀\ufffd\uffff\u0001"];
    for (const value of values) {
      expect(await backend.commit([put(a, value)])).toBe(true);
      expect(await other.get(a)).toBe(value);
      expect(await listed(other, prefix)).toEqual([value]);
      expect(await other.commit([put(a, undefined, value)])).toBe(true);
    }
  });

  test("a value of 8 MiB is stored and compared to its end", async () => {
    const large = "é😀ab".repeat(1024 * 1024);
    expect(await backend.commit([put(a, large)])).toBe(true);
    expect((await other.get(a)) === large).toBe(true);
    expect(await other.commit([put(a, undefined, `${large.slice(0, -1)}c`)])).toBe(false);
    expect(await other.commit([put(a, undefined, large)])).toBe(true);
  });

  test("keys differ by letter case, and in their 200th character", async () => {
    const keys = [a, `${prefix}A`, `${a.padEnd(199, "-")}1`, `${a.padEnd(199, "-")}2`];
    expect(await backend.commit(keys.map((key) => put(key, key)))).toBe(true);
    expect(await read(...keys)).toEqual(keys);
  });

  test("list gives the values of exactly the keys with the prefix", async () => {
    const names = ["a", "a:", "a:1", "a:z", "a-", "aa", "A:1", "b:a:"];
    await backend.commit(names.map((name) => put(prefix + name, name)));
    expect(await listed(other, `${a}:`)).toEqual(["a:", "a:1", "a:z"]);
    expect(await listed(other, c)).toEqual([]);
  });

  test("list gives each of many keys once, while the reader commits", async () => {
    const values = Array.from({ length: 2_500 }, (_, index) => String(index)).sort();
    await backend.commit(values.map((value) => put(prefix + value, value)));
    const seen: string[] = [];
    for await (const value of backend.list(prefix))
      if (seen.push(value) % 500 === 1) expect(await backend.commit([put(prefix + value, "", value)])).toBe(true);
    expect(seen.sort()).toEqual(values);
  });

  test("a list that is left unfinished holds up nobody", async () => {
    await backend.commit([put(a, "1"), put(b, "1")]);
    const iterator = backend.list(prefix)[Symbol.asyncIterator]();
    await iterator.next();
    expect(await other.commit([put(a, "2", "1")])).toBe(true);
    await iterator.return?.();
  });

  test("of many commits that expect the same value, exactly one succeeds", async () => {
    const results = await Promise.all(
      Array.from({ length: 40 }, (_, index) => (index % 2 ? backend : other).commit([put(a, String(index))])),
    );
    expect(results.filter(Boolean)).toHaveLength(1);
    expect(await other.get(a)).toBe(String(results.indexOf(true)));
  });

  test("racing transactions on two keys lose no update", async () => {
    async function increment(client: StoreBackend) {
      for (;;) {
        const values = [await client.get(a), await client.get(b)];
        const writes = [a, b].map((key, index) => put(key, String(Number(values[index] ?? 0) + 1), values[index]));
        if (await client.commit(writes)) return;
      }
    }
    await Promise.all(Array.from({ length: 30 }, (_, index) => increment(index % 2 ? backend : other)));
    expect(await read(a, b)).toEqual(["30", "30"]);
  });

  test("commits outlive the client that made them", async () => {
    await backend.commit([put(a, "1")]);
    await backend.close();
    backend = await connect();
    expect(await backend.get(a)).toBe("1");
  });
}
