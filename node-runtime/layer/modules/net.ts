import { BlockList, isIP, isIPv4, isIPv6, SocketAddress } from "../http/addresses";
import { defineServer } from "../http/server";
import { Socket } from "../http/socket";

let autoSelectFamily = true;
let attemptTimeout = 250;

function connect(...parameters: unknown[]): Socket {
  return new Socket().connect(...parameters);
}

export default {
  ...defineServer("net", "connection"),
  BlockList,
  Socket,
  SocketAddress,
  Stream: Socket,
  connect,
  createConnection: connect,
  isIP,
  isIPv4,
  isIPv6,
  getDefaultAutoSelectFamily: () => autoSelectFamily,
  setDefaultAutoSelectFamily(value: boolean): void {
    autoSelectFamily = value;
  },
  getDefaultAutoSelectFamilyAttemptTimeout: () => attemptTimeout,
  setDefaultAutoSelectFamilyAttemptTimeout(milliseconds: number): void {
    attemptTimeout = milliseconds;
  },
};
