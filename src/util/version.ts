// eslint-disable-next-line @typescript-eslint/no-require-imports -- It lies outside the sources, and bundlers follow this.
export const VERSION: string = (require("../../package.json") as { version: string }).version;
