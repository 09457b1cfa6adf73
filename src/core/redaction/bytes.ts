// Masks the text that bytes hold.

/** Reads the bytes as UTF-8. Returns the same bytes if nothing is masked, or if a NUL shows that they are binary. */
export function maskedBytes(bytes: Buffer, mask: (text: string) => string): Buffer {
  if (bytes.includes(0)) return bytes;
  const text = bytes.toString();
  const masked = mask(text);
  return masked === text ? bytes : Buffer.from(masked);
}
