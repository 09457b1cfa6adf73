// Decides from a name, such as a key or a variable, whether its value is a secret.

/** What may follow a secret's name, as in `API_KEY_PROD`. */
const SUFFIX = "[_-](?:prod(?:uction)?|dev|staging|test|live|old|new|data|b(?:ase)?64)";
const WITH_SUFFIX = new RegExp(`(?:${SUFFIX})?[_-]?\\d{0,2}$`, "i");

/** Every secret's name ends in one of these words. */
export const LAST_WORDS =
  "(?:p(?:ass(?:words?|wd|phrase|word[_-]?(?:hash|confirmation))?|wd)|_p(?:w|at)|secret(?:[_-]?(?:string|value|key[_-]?base))?|token|" +
  "keys?|auth(?:orization)?|cookie|credentials?|sig(?:nature)?)" +
  `(?:${SUFFIX})?(?:_?\\d\\d?)?`;

/** Matches a name that ends in one of the words. `|` separates the words. */
const endingIn = (...words: string[]): RegExp => new RegExp(`(?:${words.join("|")})$`);

const PASSWORD = endingIn(
  "password(?:s|hash|confirmation)?|passwd|passphrase|pwd",
  "(?:db|smtp|mail|admin|user|redis|mysql|pg|ftp|root|auth)pass",
);
const KEY = endingIn(
  "(?:api|access|secret|private|account|signing|encryption|master|license|subscription|auth|app|role|hmac|shared|jwt|client|consumer|deploy)keys?",
  "(?:access|refresh|auth|api|session|bearer|bot|private|security|id)token",
  ".secret|secret(?:keybase|string|value)|(?:amz|goog)signature",
);
const HEADER = /^(?:proxy|http|x)?authorization$|^(?:set|http)?cookie$/;
const VAGUE = /token$|^secret$|credentials?$|^(?:auth|sig|pass)$/;
/** Tokens that grant no access, and that a model needs for its next call. */
const CURSOR = endingIn(
  "(?:next|prev|previous|page|paging|pagination|continuation|continue|cursor|sync|delta|skip|resume|scroll)token",
  "(?:start|starting|end|forward|backward|change|progress|idempotency|request|cancellation)token",
  "(?:max|min|per|first|last|[be]os|pad|unk|stop)token",
);

/** In an environment variable, a short last word is enough. */
const VARIABLE = /^[A-Z][A-Z\d_]*_(?:(PASS|PW)|KEY|PAT)$/;
const NO_CREDENTIAL = endingIn(
  "(?:public|publishable|primary|foreign|sort|partition|hash|range|cache|object|idempotency|routing|project|issue)key",
);
const QUESTION = /^(?:has|is|needs|requires?)[_A-Z-]/;

/**
 * `vague` is a name such as `token`, which ordinary text and data also use for other things. `variable` is a name such
 * as `ACME_KEY`, whose value is a secret only if the value is long.
 */
export type SecretName = "password" | "key" | "header" | "vague" | "variable";

export function secretNameOf(given: string): SecretName | undefined {
  if (QUESTION.test(given)) return undefined;
  const name = given.slice(-64).replace(WITH_SUFFIX, "");
  const letters = name
    .replaceAll("[redacted:secret", "mask")
    .toLowerCase()
    .replace(/[^a-z]/g, "");
  if (PASSWORD.test(letters)) return "password";
  if (KEY.test(letters)) return "key";
  if (HEADER.test(letters)) return "header";
  const variable = VARIABLE.exec(name);
  if (variable) return variable[1] ? "password" : NO_CREDENTIAL.test(letters) ? undefined : "variable";
  return VAGUE.test(letters) && !CURSOR.test(letters) ? "vague" : undefined;
}

/** A reference to a secret that is kept elsewhere, or a blank: `${TOKEN}`, `$TOKEN`, `{{key}}`, `<your key>`, `***`. */
export const PLACEHOLDER =
  String.raw`\$\([\w ./-]{1,64}\)|\$\{\{?[\w. ]{1,64}\}\}?|\$[A-Z][A-Z_]{2,64}|` +
  String.raw`\{\{[\w. ]{1,64}\}\}|<[A-Za-z _-]{1,64}>|\*{1,64}|\.\.\.|…`;
const NO_SECRET = new RegExp(`^(?:(?:Bearer |Basic )?(?:${PLACEHOLDER})|)$`);
/** A package may be named `auth-token`. */
const VERSION = /^[~^>=]{0,2}\d+\.\d+\.\d+(?:-[\w.]+)?$/;
const ORDINARY = /^(?:[A-Za-z]{1,5}|[\d.]{1,5}|same-origin|include)$/;

/** Whether a string or a number under a secret's name is masked. */
export function isSecretValue(name: SecretName, value: string): boolean {
  if (value.length > 80) return true;
  if (NO_SECRET.test(value)) return false;
  if (name === "variable") return value.length >= 16 && /\d|[a-z][A-Z]/.test(value) && !/^[.~]?\//.test(value);
  return name === "password" || (!VERSION.test(value) && (name === "key" || !ORDINARY.test(value)));
}
