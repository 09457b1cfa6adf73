// How slots are shared among requesters and conversations.
import { Slots } from "../../../src/runtime/sandbox/slots";

/** Owners are written `requester/conversation`. `holders` lists them in the order in which they got a slot. */
function openSlots(capacity: number) {
  const slots = new Slots(capacity);
  const holders: { name: string; release: () => void }[] = [];
  const request = (name: string, purpose: "start" | "resume" = "start") => {
    const holder = { name, release: () => {} };
    const owner = { requester: name.split("/")[0], conversation: name };
    return (holder.release = slots.acquire(owner, purpose, () => holders.push(holder)));
  };
  /** Releases each slot in turn, until nothing is queued. */
  const drain = () => {
    for (const { release } of holders) release();
    return holders.map(({ name }) => name);
  };
  const held = (prefix: string) => holders.filter(({ name }) => name.startsWith(prefix)).length;
  return { request, drain, held };
}

test.each([
  [2, 1, 1],
  [4, 3, 3],
  [10, 8, 9],
  [32, 25, 28],
  [64, 51, 57],
])("of %i slots, a conversation gets %i and a requester %i, and others still get one", (capacity, one, many) => {
  const { request, held } = openSlots(capacity);
  for (let n = 0; n < 100; n++) request("a/first");
  expect(held("a/")).toBe(one);
  for (let n = 0; n < 100; n++) request(`a/${n}`);
  request("b/1");
  expect([held("a/"), held("b/")]).toEqual([many, 1]);
});

test("several busy requesters leave a slot for a new one", () => {
  const { request, held } = openSlots(32);
  for (const name of ["a/1", "b/1", "c/1"]) for (let n = 0; n < 100; n++) request(name);
  expect(["a/", "b/", "c/"].map(held)).toEqual([25, 5, 1]);
  request("d/1");
  request("e/1");
  expect(["d/", "e/"].map(held)).toEqual([1, 0]);
});

test("requesters take turns, and so do the conversations of each", () => {
  const { request, drain } = openSlots(1);
  for (const name of ["a/1", "a/1", "a/1", "a/2", "a/3", "b/1", "b/1"]) request(name);
  expect(drain()).toEqual(["a/1", "b/1", "a/2", "b/1", "a/3", "a/1", "a/1"]);
});

test("scripts that resume take turns with scripts that start", () => {
  const { request, drain } = openSlots(1);
  for (const name of ["a/1", "b/1", "c/1", "d/1"]) request(name);
  for (const name of ["x/1", "y/1"]) request(name, "resume");
  expect(drain()).toEqual(["a/1", "x/1", "b/1", "y/1", "c/1", "d/1"]);
});

test("a withdrawn request gets no slot, and a second release frees nothing", () => {
  const { request, held } = openSlots(1);
  const [release, withdraw] = ["a/1", "b/1", "c/1", "d/1"].map((name) => request(name));
  withdraw();
  release();
  release();
  expect(["b/", "c/", "d/"].map(held)).toEqual([0, 1, 0]);
});
