// The time limit of a call, on a fake clock.
import { ServerCall } from "../../../src/runtime/mcp/server-call";

beforeEach(() => jest.useFakeTimers());
afterEach(() => jest.useRealTimers());

function isOverAfter(call: ServerCall, ms: number) {
  jest.advanceTimersByTime(ms);
  return call.signal.aborted;
}

test.each([true, false])("progress restarts the limit only if the limit says so: %s", (restartsOnProgress) => {
  const call = new ServerCall({}, { ms: 1000, restartsOnProgress });
  jest.advanceTimersByTime(600);
  call.reportProgress({ progress: 1 });
  expect([isOverAfter(call, 600), isOverAfter(call, 400)]).toEqual([!restartsOnProgress, true]);
  expect(call.signal.reason.message).toBe("The call timed out after 1 s.");
});

test.each([2 ** 31, Infinity])("a limit of %d ms does not overflow the timer", (ms) => {
  expect(isOverAfter(new ServerCall({}, { ms, restartsOnProgress: false }), 86_400_000)).toBe(false);
});

test("the limit pauses while a question waits, and then goes on with the time that was left", async () => {
  const answer = () => new Promise<any>((resolve) => setTimeout(resolve, 60_000, {}));
  const call = new ServerCall(
    { respondent: { owner: {}, capabilities: {}, answer } },
    { ms: 1000, restartsOnProgress: false },
  );
  jest.advanceTimersByTime(600);
  const answered = call.ask({ method: "roots/list", params: {} });
  expect(isOverAfter(call, 60_000)).toBe(false);
  await answered;
  expect([isOverAfter(call, 399), isOverAfter(call, 1)]).toEqual([false, true]);
});
