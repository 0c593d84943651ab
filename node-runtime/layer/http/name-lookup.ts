// `node:dns`. The host looks up the names in requests, and the program itself cannot.

import * as constants from "unenv/node/internal/dns/constants";
import { unsupported } from "../unsupported";
import { isIP } from "./addresses";

type Query = (...parameters: never[]) => Promise<unknown>;
type Address = { address: string; family: number };
type LookupOptions = { all?: boolean; family?: number | string } | number;

const RECORD_TYPES = ["", "4", "6", "Any", "Caa", "Cname", "Mx", "Naptr", "Ns", "Ptr", "Soa", "Srv", "Txt"];
const QUERY_NAMES = [...RECORD_TYPES.map((type) => `resolve${type}`), "reverse"];

let resultOrder = "verbatim";

async function lookup(name: string, options?: LookupOptions): Promise<Address | Address[]> {
  const { all, family } = typeof options === "number" ? { all: false, family: options } : (options ?? {});
  const loopback = family === 6 || family === "IPv6" ? "::1" : "127.0.0.1";
  const address = name === "localhost" ? loopback : name;
  if (!isIP(address)) {
    throw unsupported(`look up ${name} for a raw connection (dns.lookup)`);
  }
  const found = { address, family: isIP(address) };
  return all ? [found] : found;
}

function lookupWithCallback(name: string, ...rest: unknown[]): void {
  const done = rest.pop() as (error: unknown, ...found: unknown[]) => void;
  const report = (found: Address | Address[]) =>
    Array.isArray(found) ? done(null, found) : done(null, found.address, found.family);
  lookup(name, rest[0] as LookupOptions).then(
    (found) => process.nextTick(report, found),
    (error) => process.nextTick(done, error),
  );
}

function failingQuery(functionName: string): Query {
  return async (name: string) => {
    throw unsupported(`ask a name server about ${name} over a raw connection (dns.${functionName})`);
  };
}

function withCallback(query: Query): (...parameters: never[]) => void {
  return (...parameters) => {
    const done = parameters.pop() as unknown as (error: unknown) => void;
    query(...parameters).catch((error) => process.nextTick(done, error));
  };
}

/** `adapt` gives a query the style of the module, with a promise or a callback. */
function defineModule(adapt: (query: Query) => unknown) {
  const queries = Object.fromEntries(QUERY_NAMES.map((name) => [name, adapt(failingQuery(name))]));
  const servers = { getServers: (): string[] => [], setServers(): void {} };
  class Resolver {
    cancel(): void {}
    setLocalAddress(): void {}
  }
  Object.assign(Resolver.prototype, queries, servers);
  return {
    ...constants,
    ...queries,
    ...servers,
    Resolver,
    lookupService: adapt(failingQuery("lookupService")),
    getDefaultResultOrder: () => resultOrder,
    setDefaultResultOrder(order: string): void {
      resultOrder = order;
    },
  };
}

Object.defineProperty(lookupWithCallback, Symbol.for("nodejs.util.promisify.custom"), { value: lookup });

export const dnsWithPromises = { ...defineModule((query) => query), lookup };
export const dnsWithCallbacks = {
  ...defineModule(withCallback),
  lookup: lookupWithCallback,
  promises: dnsWithPromises,
};
