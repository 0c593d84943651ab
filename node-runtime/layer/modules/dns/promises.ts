export { dnsWithPromises as default } from "../../http/name-lookup";
