// Agents hold their options and nothing else, because the host makes and pools every connection.

import { EventEmitter } from "node:events";
import { callable } from "./callable";
import { Socket, TLSSocket } from "./socket";

export interface AgentOptions {
  keepAlive?: boolean;
  keepAliveMsecs?: number;
  maxSockets?: number;
  maxFreeSockets?: number;
  maxTotalSockets?: number;
  scheduling?: string;
  timeout?: number;
  cert?: unknown;
  pfx?: unknown;
}

class PlainAgent extends EventEmitter {
  static defaultMaxSockets = Infinity;

  declare defaultPort: number;
  declare protocol: string;
  declare options: AgentOptions;

  constructor(options?: AgentOptions) {
    super();
    Object.assign(this, {
      defaultPort: 80,
      protocol: "http:",
      options: { noDelay: true, ...options, path: null },
      requests: {},
      sockets: {},
      freeSockets: {},
      keepAliveMsecs: options?.keepAliveMsecs || 1000,
      keepAlive: options?.keepAlive || false,
      maxSockets: options?.maxSockets || PlainAgent.defaultMaxSockets,
      maxFreeSockets: options?.maxFreeSockets || 256,
      scheduling: options?.scheduling || "lifo",
      maxTotalSockets: options?.maxTotalSockets ?? Infinity,
      totalSocketCount: 0,
    });
  }

  getName(options: { host?: string; port?: number; localAddress?: string } = {}): string {
    return `${options.host || "localhost"}:${options.port ?? ""}:${options.localAddress ?? ""}`;
  }

  createConnection(...parameters: unknown[]): Socket {
    return new Socket().connect(...parameters);
  }

  // Subclasses wrap the following, and no request calls them.

  addRequest(): void {}

  createSocket(): void {}

  removeSocket(): void {}

  reuseSocket(): void {}

  keepSocketAlive(): boolean {
    return true;
  }

  destroy(): void {}
}

class SecureAgent extends PlainAgent {
  constructor(options?: AgentOptions) {
    super(options);
    this.defaultPort = 443;
    this.protocol = "https:";
  }

  override createConnection(...parameters: unknown[]): Socket {
    return new TLSSocket().connect(...parameters);
  }
}

Object.defineProperty(PlainAgent, "name", { value: "Agent" });
Object.defineProperty(SecureAgent, "name", { value: "Agent" });

export const HttpAgent = callable(PlainAgent);
export const HttpsAgent = callable(SecureAgent);
export type Agent = PlainAgent;

export const GLOBAL_AGENT_OPTIONS = { keepAlive: true, scheduling: "lifo", timeout: 5000 };
