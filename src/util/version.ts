// eslint-disable-next-line @typescript-eslint/no-require-imports -- The file is outside src/, and bundlers inline it.
export const VERSION: string = (require("../../package.json") as { version: string }).version;
