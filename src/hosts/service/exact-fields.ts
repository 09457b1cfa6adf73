// Passes the numbers in some fields of a request's body on to the response, with all their digits.
import type { FastifyInstance } from "fastify";
import pick from "lodash/pick";
import { protectNumbers, roundNumbers, stringifyExactly } from "../../util/exact-numbers";
import { isObject } from "../../util/json";

/** In the routes of `scope`, these fields have a mark for each number that a double would change. */
export function keepNumbersIn(scope: FastifyInstance, fields: readonly string[]): void {
  const parse = scope.getDefaultJsonParser("ignore", "ignore");
  const withExactFields = (body: unknown): unknown =>
    isObject(body) ? { ...roundNumbers(body), ...pick(body, fields) } : roundNumbers(body);
  scope.removeContentTypeParser("application/json");
  scope.addContentTypeParser<string>("application/json", { parseAs: "string" }, (request, text, done) => {
    void parse(request, protectNumbers(text), (error, body) => done(error, withExactFields(body)));
  });
  scope.setReplySerializer((payload) => stringifyExactly(payload as object));
}
