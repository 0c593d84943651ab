// The functions of src/native/url.rs. They take only well-formed strings.

import { native } from "../native";

export type UrlParts = [
  href: string,
  origin: string,
  protocol: string,
  username: string,
  password: string,
  host: string,
  hostname: string,
  port: string,
  pathname: string,
  search: string,
  hash: string,
];

interface UrlParser {
  parse(input: string, base: string | undefined): UrlParts | undefined;
  change(href: string, part: string, value: string): UrlParts | undefined;
  parseQuery(query: string): [string, string][];
  formatQuery(pairs: [string, string][]): string;
  domainToASCII(name: string): string;
  domainToUnicode(name: string): string;
}

export const urlParser = native<UrlParser>("url");
