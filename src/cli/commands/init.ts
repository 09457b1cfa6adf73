import { initPack } from "../../tooling/author/init";
import { printable } from "../../util/text";
import { EXIT, print, type ExitCode } from "../output";

export function init(folder: string, options: { readonly extends: string }): ExitCode {
  for (const path of initPack(folder, options.extends)) print(printable(`Wrote ${path}`));
  print(printable(`Next: specplan check ${folder} && specplan test ${folder}`));
  return EXIT.ok;
}
