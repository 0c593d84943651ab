export { default } from "unenv/node/constants";
