// Finds the secrets in a server's settings, and masks them in what the server says.
import { parseUrl } from "../../../util/url";
import type { HttpTarget, StdioTarget } from "./settings";

type NamedValue = readonly [name: string, value: string];

const MASK = "[redacted]";
const SECRET_NAME = /auth|cookie|credential|key|pass|secret|signature|token/i;
/** A shorter secret is not masked, since the same characters are likely to be part of an ordinary word. */
const MIN_SECRET_LENGTH = 4;
/** A value this long may be a secret under any name. */
const MIN_UNNAMED_LENGTH = 8;
/** A segment of a URL's path this long may be a token. */
const MIN_SEGMENT_LENGTH = 16;

/** False for a setting such as `production` or `/srv/docs`, which a message is of little use without. */
function mayBeSecret(value: string): boolean {
  const isWord = /^[a-z]{1,15}$/.test(value);
  return value.length >= MIN_UNNAMED_LENGTH && !isWord && !value.startsWith("/");
}

function percentDecoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

function secretsInUrl({ username, password, pathname, searchParams }: URL): string[] {
  const segments = pathname.split("/").filter((segment) => segment.length >= MIN_SEGMENT_LENGTH);
  const parts = [password || username, ...segments];
  return [...parts, ...parts.map(percentDecoded), ...[...searchParams].flatMap(secretsInValue)];
}

/** The parts of a credential that a server may quote alone, such as the token after `Bearer`, or one cookie. */
function partsOfCredential(value: string): string[] {
  const [scheme = "", token = ""] = value.split(/\s+/, 2);
  const login = scheme.toLowerCase() === "basic" ? Buffer.from(token, "base64").toString() : "";
  const afterScheme = /^(basic|bearer|token)$/i.test(scheme) ? [token, login.slice(login.indexOf(":") + 1)] : [];
  return [...afterScheme, ...value.split(/[\s,;="]+/).filter(mayBeSecret)];
}

function secretsInValue([name, given]: NamedValue): string[] {
  const value = given.trim();
  const url = value.includes("://") ? parseUrl(value) : undefined;
  if (SECRET_NAME.test(name)) return [value, ...partsOfCredential(value), ...(url ? secretsInUrl(url) : [])];
  if (url) return secretsInUrl(url);
  return mayBeSecret(value) ? [value, ...partsOfCredential(value)] : [];
}

/** Finds the secrets in `--token VALUE`, `--token=VALUE`, `Authorization: VALUE` and URLs. */
function secretsInArguments(args: readonly string[]): string[] {
  return args.flatMap((arg, at) => {
    const previous = args[at - 1] ?? "";
    if (/^-[\w-]+$/.test(previous) && SECRET_NAME.test(previous) && !arg.startsWith("-"))
      return secretsInValue([previous, arg]);
    const [, name = "", value = arg] = /^([\w-]+)[=:](?!\/\/)(.*)$/s.exec(arg) ?? [];
    return SECRET_NAME.test(name) || value.includes("://") ? secretsInValue([name, value]) : [];
  });
}

function secretsOf(target: StdioTarget | HttpTarget): string[] {
  return "command" in target
    ? [...Object.entries(target.env).flatMap(secretsInValue), ...secretsInArguments(target.args)]
    : [...Object.entries(target.headers).flatMap(secretsInValue), ...secretsInUrl(target.url)];
}

/** A secret as it is, and as it is written in JSON and in a URL. */
const spellingsOf = (secret: string): string[] => [
  secret,
  JSON.stringify(secret).slice(1, -1),
  encodeURIComponent(Buffer.from(secret).toString()),
];

/**
 * Gives a function that masks a server's configured secrets in any text. Mask a text before it is cut to size.
 *
 * @param callHeaders The headers of one call, which are masked too.
 */
export function secretMasker(
  target: StdioTarget | HttpTarget,
  callHeaders: HttpTarget["headers"] = {},
): (text: string) => string {
  const secrets = [...secretsOf(target), ...Object.entries(callHeaders).flatMap(secretsInValue)];
  const spellings = new Set(secrets.filter(({ length }) => length >= MIN_SECRET_LENGTH).flatMap(spellingsOf));
  const longestFirst = [...spellings].sort((a, b) => b.length - a.length);
  return (text) => longestFirst.reduce((masked, secret) => masked.replaceAll(secret, MASK), text);
}
