// How errors leave the middleware.
import { SpecplanError } from "../../../util/errors";
import { isObject } from "../../../util/json";

/** True for the errors that LangGraph throws to pause or drain a run. */
export const isPause = (error: unknown): error is Error =>
  isObject(error) && error.is_bubble_up === true && error.name !== "ParentCommand";

export const notLast = (problem: string): SpecplanError =>
  new SpecplanError("invalid_call", `Middleware after policyMiddleware ${problem}. List policyMiddleware last.`);

/**
 * Runs a hook, and lets specplan's errors reach the caller with their class and `code`. LangChain wraps what a hook
 * throws in a `MiddlewareError`, unless the error comes out of `handler`. So the handler gets a request that throws the
 * error as soon as its model or call is read.
 */
export async function keepingErrors<Request, Response>(
  request: Request,
  handler: (request: Request) => Response | Promise<Response>,
  hook: () => Promise<Response>,
): Promise<Response> {
  try {
    return await hook();
  } catch (error) {
    if (!(error instanceof SpecplanError)) throw error;
    const get = (): never => {
      throw error;
    };
    const throwing = { get, enumerable: true };
    return handler(Object.defineProperties({ ...request }, { model: throwing, toolCall: throwing }));
  }
}
