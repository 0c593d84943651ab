export const { parseArgs }: typeof import("node:util") = require("@pkgjs/parseargs");
