import { type Agent, GLOBAL_AGENT_OPTIONS, HttpsAgent } from "../http/agent";
import { defineRequestFunctions } from "../http/client-request";
import { defineServer } from "../http/server";

const https = {
  ...defineRequestFunctions("https:", (): Agent => https.globalAgent),
  ...defineServer("https", "request"),
  Agent: HttpsAgent,
  globalAgent: new HttpsAgent(GLOBAL_AGENT_OPTIONS),
};

export default https;
