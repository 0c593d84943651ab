// unenv comes without types. Each of these files follows the module of Node's that it is named after.

declare module "unenv/node/constants" {
  export { default } from "node:constants";
}

declare module "unenv/node/os" {
  export { constants } from "node:os";
}

declare module "unenv/node/punycode" {
  export { default } from "node:punycode";
}

declare module "unenv/node/querystring" {
  export { default } from "node:querystring";
}
