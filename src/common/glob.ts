/**
 * Matches `text` against a pattern in which `?` is one character and `*` is any run of them, `/` and `.` included.
 * It only ever goes back to the latest `*`, so the time is at most the product of the two lengths.
 */
export function matchesGlob(text: string, pattern: string): boolean {
  let at = 0;
  let next = 0;
  let afterStar = -1;
  let resumeAt = 0;
  while (at < text.length) {
    const wanted = pattern[next];
    if (wanted === "*") {
      afterStar = ++next;
      if (afterStar === pattern.length) return true;
      resumeAt = at;
    } else if (wanted === "?" || wanted === text[at]) {
      at += wanted === "?" && text.codePointAt(at)! > 0xffff ? 2 : 1;
      next++;
    } else if (afterStar >= 0) {
      next = afterStar;
      at = ++resumeAt;
    } else {
      return false;
    }
  }
  while (pattern[next] === "*") next++;
  return next === pattern.length;
}

/** One pattern or a list of them. An empty list matches nothing. */
export function matchesAny(text: string, patterns: string | readonly string[]): boolean {
  if (typeof patterns === "string") return matchesGlob(text, patterns);
  return patterns.some((pattern) => matchesGlob(text, pattern));
}
