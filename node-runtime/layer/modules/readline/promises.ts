import { createInterface, Interface } from "node:readline";

export default { createInterface, Interface };
