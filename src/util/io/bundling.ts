/** A bundler wraps each module in a function of its own, so that it has no file. */
export const IS_BUNDLED: boolean = (module.filename as string | undefined) === undefined;

/**
 * In an ESM bundle, CommonJS code reaches Node's own modules only through a global `require`, and json-rules-engine
 * needs one as this package does. Each entry point lends one while it loads.
 *
 * @returns A function that takes it back.
 */
export function lendRequire(): () => void {
  if (!IS_BUNDLED || "require" in globalThis) return () => undefined;
  Object.assign(globalThis, { require: (name: string) => process.getBuiltinModule(name) });
  return () => void Reflect.deleteProperty(globalThis, "require");
}
