// Finds a CommonJS file's exports without running it. src/modules/compiler.rs runs this file with no others.

import type { Exports } from "cjs-module-lexer";

const lexer: { parse(source: string): Exports } = require("cjs-module-lexer");

export default lexer.parse;
