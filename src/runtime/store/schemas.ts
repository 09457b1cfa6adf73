// Small schemas that the store's record formats share.

export const COUNT = { type: "integer", minimum: 0 };
/** Milliseconds since 1970, within the range of a `Date`. */
export const TIME = { type: "number", minimum: 0, maximum: 8.64e15 };

export const tupleOf = (...items: object[]): Record<string, unknown> => ({
  type: "array",
  items,
  minItems: items.length,
  additionalItems: false,
});
