// Decides from a name, such as a key or a variable, whether its value is a secret.

/** Every secret's name ends in one of these words. */
export const LAST_WORDS =
  "pass(?:word|wd|phrase)?|pwd|secret|token|keys?|key[_-]?base|auth|authorization|cookie|credentials?|sig|signature";

const PASSWORD = /(?:pass(?:word|wd|phrase)|pwd|(?:db|smtp|mail|admin|user|redis|mysql|pg|ftp|root|auth)pass)$/;
const KEY =
  /(?:(?:api|access|secret|private|account|signing|encryption|master|license|subscription|auth|app|role|hmac|shared)keys?|secretkeybase|.secret|(?:access|refresh|auth|api|session|bearer|bot|private|security|id)token|amzsignature|googsignature)$/;
const HEADER = /^(?:proxy|http|x)?authorization$|^(?:set|http)?cookie$/;
const VAGUE = /token$|^secret$|credentials?$|^auth$|^sig$/;
/** Tokens that grant no access, and that a model needs for its next call. */
const CURSOR =
  /(?:next|prev|previous|page|paging|pagination|continuation|continue|cursor|sync|delta|skip|resume|progress|start|starting|end|forward|backward|scroll|change|idempotency|request|cancellation|max|min|per|first|last|[bep]os|pad|unk|stop)token$/;

/** `vague` is a name such as `token`, which ordinary text and data also use for other things. */
export type SecretName = "password" | "key" | "header" | "vague";

export function secretNameOf(name: string): SecretName | undefined {
  const letters = name
    .slice(-64)
    .toLowerCase()
    .replace(/[^a-z]/g, "");
  if (PASSWORD.test(letters)) return "password";
  if (KEY.test(letters)) return "key";
  if (HEADER.test(letters)) return "header";
  return VAGUE.test(letters) && !CURSOR.test(letters) ? "vague" : undefined;
}

/** A reference to a secret that is kept elsewhere, or a blank: `${TOKEN}`, `$TOKEN`, `{{key}}`, `<your key>`, `***`. */
export const PLACEHOLDER = String.raw`\$\{\{?[\w. ]{1,64}\}\}?|\$[A-Z][A-Z_]{2,64}|\{\{[\w. ]{1,64}\}\}|<[A-Za-z _-]{1,64}>|\*{1,64}|\.\.\.|…`;
const NO_SECRET = new RegExp(`^(?:${PLACEHOLDER}|)$`);
/** A package's version, an ordinary word, or a short number. */
const ORDINARY = /^(?:[~^>=]{0,2}\d+\.\d+\.\d+(?:-[\w.]+)?|[A-Za-z][a-z]{0,10}|[A-Z]{1,6}|[\d.]{1,5}|same-origin)$/;

/** Whether a string or a number under a secret's name is masked. */
export function isSecretValue(name: SecretName, value: string): boolean {
  if (value.length > 80) return true;
  return !NO_SECRET.test(value) && (name === "password" || name === "key" || !ORDINARY.test(value));
}
