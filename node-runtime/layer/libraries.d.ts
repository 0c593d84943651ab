// unenv comes without types. Each of these files follows the module of Node's that it is named after.

declare module "unenv/node/assert" {
  export { default } from "node:assert";
}

declare module "unenv/node/constants" {
  export { default } from "node:constants";
}

declare module "unenv/node/os" {
  export { constants } from "node:os";
}

declare module "unenv/node/perf_hooks" {
  const perfHooks: { Performance: new () => object };
  export default perfHooks;
}

declare module "unenv/node/punycode" {
  export { default } from "node:punycode";
}

declare module "unenv/node/querystring" {
  export { default } from "node:querystring";
}
