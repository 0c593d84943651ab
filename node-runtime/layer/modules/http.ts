import { type Agent, GLOBAL_AGENT_OPTIONS, HttpAgent } from "../http/agent";
import { ClientRequest, defineRequestFunctions } from "../http/client-request";
import { maxHeaderSize, METHODS, STATUS_CODES } from "../http/constants";
import { IncomingMessage } from "../http/incoming-message";
import { OutgoingMessage, ServerResponse, validateHeaderName, validateHeaderValue } from "../http/outgoing-message";
import { defineServer } from "../http/server";

const http = {
  ...defineRequestFunctions("http:", (): Agent => http.globalAgent),
  ...defineServer("http", "request"),
  Agent: HttpAgent,
  ClientRequest,
  IncomingMessage,
  OutgoingMessage,
  ServerResponse,
  METHODS,
  STATUS_CODES,
  globalAgent: new HttpAgent(GLOBAL_AGENT_OPTIONS),
  maxHeaderSize,
  setMaxIdleHTTPParsers(): void {},
  validateHeaderName,
  validateHeaderValue,
};

export default http;
