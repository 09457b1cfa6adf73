// Finds the keys and tokens that have a recognisable form.
import { SECRET_MASK, type Edit, type Finder } from "../masks";
import { asciiTable, runEnd, runStart } from "./runs";

const ALNUM = "[A-Za-z0-9]";
const URL_SAFE = String.raw`[\w-]`;
/** A name such as `sk-learn-model-selection-2024` has only short words and short numbers. */
const NO_WORDS = String.raw`(?=[\w-]{0,40}?(?:[A-Za-z]{16}|[a-z][A-Z]|\d{5}|[A-Za-z]\d\d|\d[A-Za-z]))`;

/** At least `count` characters. Unlike `{count,}`, this form needs no stack, however long the match is. */
const least = (count: number, characters: string): string => `${characters}{${count}}${characters}*`;

/** The lengths are minimums, so a token that was cut off, or a longer form of a later day, is still found. */
const FORMATS: Readonly<Record<string, string>> = {
  aws: `(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}(?:(?<=AKIA.{16})[A-Z0-9]*)?(?!${ALNUM})`,
  github: `gh[pousr]_${least(10, ALNUM)}\\w*|github_pat_${least(10, "\\w")}`,
  gitlab: `gl(?:pat|dt|rt|rtr|cbt|ptt|ft|imt|agent|oas|soat|ffct|wt)-${least(10, URL_SAFE)}(?:\\.\\w\\w\\.\\w+)?`,
  anthropic: `sk-ant-${least(8, URL_SAFE)}`,
  openAi: `sk-(?:proj|svcacct|admin)-${least(8, URL_SAFE)}`,
  otherModelApis: `sk-${NO_WORDS}${least(11, URL_SAFE)}`,
  slack: `(?:xoxe\\.)?(?:xox[a-z]-|xapp-\\d)${least(9, URL_SAFE)}`,
  stripe: `[sr]k_(?:live|test|prod)_${least(6, ALNUM)}|whsec_${least(10, "[A-Za-z0-9+/=]")}`,
  google: `AIza${least(16, URL_SAFE)}|ya29\\.${least(20, "[\\w.-]")}|GOCSPX-${least(20, URL_SAFE)}`,
  npm: `npm_${least(20, ALNUM)}`,
  pypi: `pypi-Ag${least(30, URL_SAFE)}`,
  huggingFace: `hf_${least(20, ALNUM)}`,
  groq: `gsk_${least(20, ALNUM)}`,
  xai: `xai-${least(20, ALNUM)}`,
  sendGrid: `SG\\.${URL_SAFE}{16,32}\\.${least(16, URL_SAFE)}`,
  twilio: `SK[\\da-f]{32}(?!${ALNUM})`,
  shopify: `shp(?:at|ca|pa|ss)_${least(32, ALNUM)}`,
  digitalOcean: `do[opr]_v1_${least(40, ALNUM)}`,
  docker: `dckr_[op]at_${least(20, URL_SAFE)}`,
  linear: `lin_(?:api|oauth)_${least(30, ALNUM)}`,
  notion: `ntn_${least(30, ALNUM)}|secret_${least(40, ALNUM)}`,
  atlassian: `ATATT3${least(30, "[\\w=-]")}`,
  vault: `hv[sbr]\\.${least(24, URL_SAFE)}`,
  databricks: `dapi[\\da-f]{32}(?:-\\d)?`,
  supabase: `sbp_${least(40, ALNUM)}|sb_secret_${least(20, URL_SAFE)}`,
  grafana: `glsa_${least(32, "\\w")}`,
  age: `AGE-SECRET-KEY-1${least(40, ALNUM)}`,
  perplexity: `pplx-${least(30, ALNUM)}`,
  replicate: `r8_${least(30, ALNUM)}`,
  tavily: `tvly-${least(24, URL_SAFE)}`,
  nvidia: `nvapi-${least(30, URL_SAFE)}`,
  langSmith: `lsv2_(?:pt|sk)_${least(30, "\\w")}`,
  sentry: `sntry[su]_${least(30, "[\\w+/=]")}`,
  postman: `PMAK-${least(30, URL_SAFE)}`,
  square: `sq0(?:atp|csp)-${least(20, URL_SAFE)}`,
  doppler: `dp\\.(?:pt|st|sa|ct)\\.${least(30, "[\\w.-]")}`,
  pulumi: `pul-[\\da-f]{40}`,
  figma: `figd_${least(30, URL_SAFE)}`,
  newRelic: `NRAK-${least(24, ALNUM)}`,
  telegram: `(?<=\\d{8}:)AA${least(30, URL_SAFE)}`,
  // A header without a dot after it is only some JSON in base64.
  jwt: `eyJ(?:(?![_-]eyJ)${URL_SAFE}){8,8192}(?:\\.{1,2}${URL_SAFE}+){1,4}`,
};

/** A token may follow a percent escape, as in `%20`, or a terminal's colour code. */
const TOKEN = new RegExp(`(?<=^|[^A-Za-z0-9]|%[\\dA-F]{2}|[[;]\\d\\d?m)(?:${Object.values(FORMATS).join("|")})`, "y");
/** Matches the start of every format, and is much faster to search for. */
const START = new RegExp(
  String.raw`A[KSBC][IC]|gh[pousr]_|github_|gl[a-z]{2,5}[-_]|[sr]k[-_]|xox|xapp|whsec|AIz|ya29|GOC|npm_|pypi-|hf_|` +
    String.raw`gsk_|xai-|SG\.|SK|shp|do[opr]_|dckr|lin_|ntn_|ATA|hv[sbr]\.|dapi|sbp?_|AGE|eyJ|secret_|` +
    String.raw`pplx|r8_|tvly|nvapi|lsv2|sntry|PMAK|sq0|dp\.|pul-|figd|NRAK|^AA`,
  "g",
);

/** Every token starts in a run of these characters that has at least this length. */
const CHARACTERS = asciiTable(/[\w.-]/);
const MIN_LENGTH = 14;
/** Most such runs are UUIDs, hashes and dates, which hold no token. */
const HEX = asciiTable(/[\da-fT-]/);

/** The secret half of an AWS key has no prefix, and is known by following the key's id. */
const AWS_SECRET = /[^]{1,80}?(?<![\w+/])(?=\S{0,39}[a-z])(?=\S{0,39}[A-Z])([A-Za-z\d+/]{40})(?![\w+/=])/y;

function findAwsSecret(text: string, idEnd: number, edits: Edit[]): void {
  AWS_SECRET.lastIndex = idEnd;
  const secret = AWS_SECRET.exec(text)?.[1];
  if (secret) edits.push({ start: AWS_SECRET.lastIndex - secret.length, end: AWS_SECRET.lastIndex, mask: SECRET_MASK });
}

export const findTokens: Finder = (text, edits) => {
  let at = 0;
  for (let start; (start = runStart(CHARACTERS, MIN_LENGTH, text, at)) >= 0;) {
    const hexEnd = runEnd(HEX, text, start);
    at = runEnd(CHARACTERS, text, Math.max(hexEnd, start + MIN_LENGTH));
    if (at === hexEnd) continue;
    const run = text.slice(start, at);
    START.lastIndex = 0;
    for (let found; (found = START.exec(run));) {
      TOKEN.lastIndex = start + found.index;
      if (TOKEN.test(text)) {
        edits.push({ start: start + found.index, end: TOKEN.lastIndex, mask: SECRET_MASK });
        if (found[0] === "AKI" || found[0] === "ASI") findAwsSecret(text, TOKEN.lastIndex, edits);
        START.lastIndex = TOKEN.lastIndex - start;
        if (TOKEN.lastIndex < at) continue;
        at = TOKEN.lastIndex;
        break;
      } else START.lastIndex = found.index + 1;
    }
  }
};
