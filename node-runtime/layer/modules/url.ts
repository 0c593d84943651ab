import { toWellFormed } from "../web/interface";
import { URL } from "../web/url";
import { urlParser } from "../web/url-parser";
import { URLSearchParams } from "../web/url-search-params";

const legacy: object = require("unenv/node/url").default;

export default {
  ...legacy,
  URL,
  URLSearchParams,
  domainToASCII: (name: unknown): string => urlParser.domainToASCII(toWellFormed(name)),
  domainToUnicode: (name: unknown): string => urlParser.domainToUnicode(toWellFormed(name)),
};
