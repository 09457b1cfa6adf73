// The error as programs see it: one class to test for, and a union that `code` narrows.
import {
  SpecplanError as Base,
  type ErrorCode,
  type FormatMismatchError,
  type InvalidPolicyError,
  type InvalidStepError,
  type LimitExceededError,
  type PolicyFailureError,
  type ToolCollisionError,
} from "./errors";

/**
 * Every error that specplan throws on purpose.
 *
 * @example
 * if (error instanceof SpecplanError && error.code === "invalid_step") console.error(error.problems);
 */
export type SpecplanError =
  | InvalidStepError
  | InvalidPolicyError
  | (Base & { readonly code: "invalid_call" })
  | ToolCollisionError
  | PolicyFailureError
  | FormatMismatchError
  | LimitExceededError;

interface SpecplanErrorClass {
  new <Code extends ErrorCode>(
    code: Code,
    message: string,
    options?: { cause?: unknown },
  ): Extract<SpecplanError, { code: Code }>;
  /** The form that a class can extend. */
  new (code: ErrorCode, message: string, options?: { cause?: unknown }): Base;
  /** A class that extends it has a prototype of its own, and narrows to that. */
  [Symbol.hasInstance]<Class extends { prototype: unknown }>(
    this: Class,
    value: unknown,
  ): value is unknown extends Class["prototype"] ? SpecplanError : Class["prototype"];
}

export const SpecplanError = Base as unknown as SpecplanErrorClass;
