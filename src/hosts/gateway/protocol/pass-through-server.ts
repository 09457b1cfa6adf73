import { Server, type JSONRPCRequest, type Result, type ServerContext } from "@modelcontextprotocol/server";

export type RequestHandler = (request: JSONRPCRequest, context: ServerContext) => Promise<Result>;

/**
 * A `Server` that sends a tool's result as its handler returns it. The SDK's own class parses that result, which strips
 * every key of a block that MCP does not define. `resultForClient` has already made the result valid.
 */
export class PassThroughServer extends Server {
  /** The SDK's wrapper for `prompts/get` handles requests for input in the same way, and parses no result. */
  protected override _wrapHandler(method: string, handler: RequestHandler): RequestHandler {
    return super._wrapHandler(method === "tools/call" ? "prompts/get" : method, handler);
  }
}
