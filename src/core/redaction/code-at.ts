/**
 * `text.charCodeAt(index)`, for loops over many characters. V8 has many representations of a string. Once a method call
 * has met more than four, V8 looks the method up on every call, which makes such a loop several times slower.
 */
export const codeAt = (text: string, index: number): number => String.prototype.charCodeAt.call(text, index);
