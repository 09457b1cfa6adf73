const MS_PER_UNIT: Readonly<Record<string, number>> = {
  s: 1_000,
  m: 60_000,
  h: 3_600_000,
  d: 86_400_000,
  w: 604_800_000,
};
const PART = /(\d+(?:\.\d+)?)([smhdw])/gy;

export const DURATION_EXAMPLES = "90s, 30m, 2h, 1h30m, 7d or 2w";

/** The milliseconds in a time such as `1h30m`. Undefined if the text is not such a time, or the time is zero. */
export function parseDuration(text: string): number | undefined {
  const parts = [...text.matchAll(PART)];
  const ms = parts.reduce((sum, [, count, unit]) => sum + Number(count) * MS_PER_UNIT[unit!]!, 0);
  return ms > 0 && parts.map(([part]) => part).join("") === text ? ms : undefined;
}

/** A time in the largest unit that fits exactly, such as `90m`. */
export function formatDuration(ms: number): string {
  const [unit, size] = Object.entries(MS_PER_UNIT).findLast(([, each]) => ms % each === 0) ?? ["s", MS_PER_UNIT.s!];
  return `${ms / size}${unit}`;
}
