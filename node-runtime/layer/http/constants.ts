export { maxHeaderSize, METHODS, STATUS_CODES } from "unenv/node/internal/http/constants";
