export { dnsWithCallbacks as default } from "../http/name-lookup";
