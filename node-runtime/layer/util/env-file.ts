export { parse as parseEnv } from "dotenv";
