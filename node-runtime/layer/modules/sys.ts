export { default } from "./util";
