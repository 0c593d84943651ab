/** What a tool returned. */
export interface Called {
  /** The text blocks, joined by line breaks. */
  text: string;
  /** The structured content, if there is any. */
  structured: unknown;
  /** Whether the tool failed. `text` then says why. */
  isError: boolean;
  /** Every block, as an MCP client gets it. */
  content: Record<string, unknown>[];
  /** What the build and the plugin printed. */
  log: string;
}

export interface CallOptions {
  /** Flags of `toolbay call`, such as `["--network", url]`. Without any, the plugin has no grants. */
  flags?: string[];
  /** The value of each secret that a `--secret` flag grants. */
  secrets?: Record<string, string>;
}

/**
 * Calls one of the project's tools. The project is built first if it has changed.
 *
 * It runs `toolbay` from PATH, or the program that the variable TOOLBAY names. It throws if the tool could not be
 * called, as when the build fails or there is no such tool.
 */
export function call(tool: string, args?: object, options?: CallOptions): Promise<Called>;
