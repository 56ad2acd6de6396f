// A withdrawal stays in the browser's storage until the server has answered it, so it outlasts its tab.

import { Refused, Server } from "./server.js";
import { Store } from "./store.js";

const store = new Store("localStorage", "eyetoeye");
/** @returns {string[]} */
const waiting = () => store.get("withdrawals") ?? [];

/** Gives whether the data are now gone. @param {Server} server */
export async function withdraw(server) {
  const others = () => waiting().filter((secret) => secret !== server.secret);
  store.set("withdrawals", [...others(), server.secret]);
  let deleted = true;
  try {
    await server.ask("/p/withdraw", {});
  } catch (error) {
    if (!(error instanceof Refused)) throw error;
    deleted = false;
  }
  store.set("withdrawals", others().length ? others() : null);
  return deleted;
}

/** Finish those that earlier visits began, whoever's they are. Gives the secrets that the server refused. */
export async function finishWithdrawals() {
  const refused = [];
  for (const secret of waiting()) if (!(await withdraw(new Server(secret)))) refused.push(secret);
  return refused;
}
