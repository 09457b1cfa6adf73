// Fake secrets. Each is built from parts, so that no scanner takes this file for a leak.

export const random = (length: number): string => "x7Qz3LmN9pRt5VwK".repeat(length).slice(0, length);
const base64url = (value: unknown) => Buffer.from(JSON.stringify(value)).toString("base64url");

export const TOKENS: Record<string, string> = {
  aws: "AK" + "IA" + random(16).toUpperCase(),
  awsSession: "AS" + "IA" + random(16).toUpperCase(),
  github: "gh" + "p_" + random(36),
  githubFineGrained: "github" + "_pat_" + random(22) + "_" + random(59),
  gitlab: "gl" + "pat-" + random(20),
  openAi: "sk" + "-" + random(48),
  openAiProject: "sk" + "-proj-" + random(30) + "_-" + random(70),
  openRouter: "sk" + "-or-v1-" + "0a1b".repeat(16),
  anthropic: "sk" + "-ant-api03-" + random(93) + "AA",
  slack: "xox" + "b-123456789012-1234567890123-" + random(24),
  stripe: "sk" + "_live_" + random(24),
  stripeWebhook: "wh" + "sec_" + random(32),
  google: "AI" + "za" + random(35),
  googleAccess: "ya" + "29." + random(60),
  googleClient: "GOC" + "SPX-" + random(28),
  npm: "np" + "m_" + random(36),
  pypi: "py" + "pi-Ag" + random(60),
  huggingFace: "h" + "f_" + random(34),
  groq: "gs" + "k_" + random(52),
  xai: "xa" + "i-" + random(80),
  sendGrid: "S" + "G." + random(22) + "." + random(43),
  twilio: "S" + "K" + "0a1b".repeat(8),
  shopify: "shp" + "at_" + "0a1b".repeat(8),
  digitalOcean: "do" + "p_v1_" + "0a1b".repeat(16),
  docker: "dckr" + "_pat_" + random(27),
  linear: "lin" + "_api_" + random(40),
  notion: "nt" + "n_" + random(46),
  atlassian: "ATA" + "TT3" + random(80),
  vault: "hv" + "s." + random(90),
  databricks: "da" + "pi" + "0a1b".repeat(8),
  supabase: "sb" + "p_" + "0a1b".repeat(10),
  grafana: "gl" + "sa_" + random(32) + "_0a1b2c3d",
  age: "AGE-SECRET" + "-KEY-1" + random(58).toUpperCase(),
  perplexity: "pp" + "lx-" + random(48),
  replicate: "r" + "8_" + random(37),
  tavily: "tv" + "ly-dev-" + random(32),
  nvidia: "nv" + "api-" + random(64),
  langSmith: "ls" + "v2_pt_" + "0a1b".repeat(8) + "_0a1b2c3d4e",
  sentry: "snt" + "ryu_" + "0a1b".repeat(16),
  postman: "PM" + "AK-" + "0a1b".repeat(6) + "-" + "0a1b".repeat(8),
  square: "sq" + "0atp-" + random(22),
  doppler: "dp" + ".pt." + random(43),
  pulumi: "pu" + "l-" + "0a1b".repeat(10),
  figma: "fi" + "gd_" + random(40),
  newRelic: "NR" + "AK-" + random(27).toUpperCase(),
  notionLegacy: "sec" + "ret_" + random(43),
  jwt: [base64url({ alg: "HS256" }), base64url({ sub: "1234" }), random(43)].join("."),
};

export const BEGIN = "-----BEGIN RSA PRIV" + "ATE KEY-----";
export const END = "-----END RSA PRIV" + "ATE KEY-----";
export const PEM = [BEGIN, random(64), random(62) + "+/", "Zm9v==", END].join("\n");

/** The numbers that payment networks publish for tests. */
export const CARDS = ["4111111111111111", "5555555555554444", "378282246310005", "6011111111111117", "30569309025904"];
