/** Whether a value is a list so long that work on it should be done once, and not for each tool. */
export function isLongList(value: unknown): value is readonly unknown[] {
  return Array.isArray(value) && value.length > 16;
}
