export class StoreError extends Error {
  constructor(
    readonly code: "store_damaged",
    message: string,
  ) {
    super(message);
  }
}
