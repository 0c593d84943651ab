// The parts of `node:net` that only look at addresses.

import { checkInteger, invalidValue, withCode } from "../argument-errors";
import { urlParser } from "../web/url-parser";

type Family = "ipv4" | "ipv6";

const IPV4 = /^(?:(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)(?:\.(?!$)|$)){4}$/;
const IPV6_WITH_ZONE = /^([0-9a-f:.]+)(?:%[0-9a-z.:-]+)?$/i;
/** An IPv4 address is compared as the IPv6 address that it maps to. */
const IPV4_MAPPED = 0xffff_0000_0000n;

export function isIPv4(text: unknown): boolean {
  return IPV4.test(`${text}`);
}

export function isIPv6(text: unknown): boolean {
  return shortenIPv6(`${text}`) !== undefined;
}

export function isIP(text: unknown): 0 | 4 | 6 {
  if (isIPv4(text)) {
    return 4;
  }
  return isIPv6(text) ? 6 : 0;
}

export class SocketAddress {
  address: string;
  port: number;
  family: Family;
  flowlabel: number;

  constructor(options: { address?: string; port?: number; family?: string; flowlabel?: number } = {}) {
    this.family = readFamily(options.family ?? "ipv4");
    const address = options.address ?? (this.family === "ipv4" ? "127.0.0.1" : "::");
    toNumberOrThrow(address, this.family);
    this.address = shortenIPv6(address) ?? address;
    this.port = options.port ?? 0;
    this.flowlabel = options.flowlabel ?? 0;
  }

  static isSocketAddress(value: unknown): boolean {
    return value instanceof SocketAddress;
  }
}

type Address = string | SocketAddress;

export class BlockList {
  #rules: { first: bigint; last: bigint; text: string }[] = [];

  static isBlockList(value: unknown): boolean {
    return value instanceof BlockList;
  }

  get rules(): string[] {
    return this.#rules.map((rule) => rule.text);
  }

  addAddress(address: Address, family = "ipv4"): void {
    const { number, label, text } = readAddress(address, family);
    this.#rules.unshift({ first: number, last: number, text: `Address: ${label} ${text}` });
  }

  addRange(start: Address, end: Address, family = "ipv4"): void {
    const first = readAddress(start, family);
    const last = readAddress(end, family);
    if (first.number > last.number) {
      throw invalidValue("start", start, "must come before end");
    }
    const text = `Range: ${first.label} ${first.text}-${last.text}`;
    this.#rules.unshift({ first: first.number, last: last.number, text });
  }

  addSubnet(network: Address, prefix: number, family = "ipv4"): void {
    const { number, label, text } = readAddress(network, family);
    const bits = label === "IPv4" ? 32 : 128;
    checkInteger("prefix", prefix, 0, bits);
    const hostMask = (1n << BigInt(bits - prefix)) - 1n;
    this.#rules.unshift({
      first: number & ~hostMask,
      last: number | hostMask,
      text: `Subnet: ${label} ${text}/${prefix}`,
    });
  }

  check(address: Address, family = "ipv4"): boolean {
    const number =
      typeof address === "string" ? toNumber(address, readFamily(family)) : toNumber(address.address, address.family);
    return number !== undefined && this.#rules.some((rule) => rule.first <= number && number <= rule.last);
  }
}

/** Gives the address in its usual spelling, or undefined if it is not valid. */
function shortenIPv6(text: string): string | undefined {
  const address = IPV6_WITH_ZONE.exec(text)?.[1];
  return address && urlParser.parse(`http://[${address}]`, undefined)?.[6].slice(1, -1);
}

function readFamily(family: string): Family {
  const name = family.toLowerCase();
  if (name !== "ipv4" && name !== "ipv6") {
    throw invalidValue("family", family);
  }
  return name;
}

function readAddress(given: Address, family: string): { number: bigint; label: string; text: string } {
  const address = typeof given === "string" ? new SocketAddress({ address: given, family }) : given;
  const label = address.family === "ipv4" ? "IPv4" : "IPv6";
  return { number: toNumberOrThrow(address.address, address.family), label, text: address.address };
}

function toNumberOrThrow(address: string, family: Family): bigint {
  const number = toNumber(address, family);
  if (number === undefined) {
    throw withCode(new Error("Invalid socket address"), "ERR_INVALID_ADDRESS");
  }
  return number;
}

function toNumber(address: string, family: Family): bigint | undefined {
  if (family === "ipv4") {
    const append = (number: bigint, part: string) => (number << 8n) + BigInt(part);
    return isIPv4(address) ? IPV4_MAPPED + address.split(".").reduce(append, 0n) : undefined;
  }
  const shortened = shortenIPv6(address);
  if (shortened === undefined) {
    return undefined;
  }
  const [head, tail = []] = shortened.split("::").map((half) => half.split(":").filter(Boolean));
  const groups = [...head, ...Array(8 - head.length - tail.length).fill("0"), ...tail];
  return BigInt(`0x${groups.map((group) => group.padStart(4, "0")).join("")}`);
}
