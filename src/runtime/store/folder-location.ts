/** A URL, or a mistyped one: it has a scheme or a password. A Windows drive has one letter, and is neither. */
const URL_LIKE = /^[a-z][a-z\d+.-]+:|^[^/\\]*(\/\/)?[^/\\:]*:[^/\\]+@/i;

/** True if a store's location is the path of a folder. */
export const isFolderLocation = (location: string): boolean =>
  location.trim() !== "" && !URL_LIKE.test(location.trim());
