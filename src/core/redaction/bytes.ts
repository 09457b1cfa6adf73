// Masks the text that bytes hold.

/** Undefined for binary data, which a mask would damage. */
function encodingOf(bytes: Buffer): BufferEncoding | undefined {
  if (bytes[0] === 0xff && bytes[1] === 0xfe && bytes.length % 2 === 0) return "utf16le";
  if (bytes.toString("latin1", 0, 5) === "%PDF-") return undefined;
  if (Buffer.from(bytes.toString()).equals(bytes)) return "utf8";
  // Latin-1 keeps each byte, so it also serves for other 8-bit encodings, and for UTF-8 that was cut off.
  return bytes.includes(0) ? undefined : "latin1";
}

/** Returns the same bytes if they are not text, or if nothing in them is masked. */
export function maskedBytes(bytes: Buffer, mask: (text: string) => string): Buffer {
  const encoding = encodingOf(bytes);
  if (!encoding) return bytes;
  const text = bytes.toString(encoding);
  const masked = mask(text);
  return masked === text ? bytes : Buffer.from(masked, encoding);
}
