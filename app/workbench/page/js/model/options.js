// Standard errors, weights, the method and the choice set.

import { byId, offer, showField } from "../dom.js";
import { METHODS, TYPES } from "./types.js";

const valueOf = (id) => (byId(id).disabled ? undefined : byId(id).value || undefined);

export function resetOptions(columns) {
  const names = columns.map((column) => column.name);
  const numbers = columns.filter((column) => column.type === "number").map((column) => column.name);
  offer(byId("group"), names, "Choose…");
  offer(byId("cluster"), names, "None");
  offer(byId("cluster-2"), names, "None");
  offer(byId("weights"), numbers, "None");
  byId("options").open = false;
}

export function showOptions(type) {
  const method = byId("method");
  const { methods = [] } = TYPES[type];
  if (method.dataset.type !== type) {
    const option = (name) => new Option(METHODS[name], name, false, name === method.value);
    method.replaceChildren(new Option("Maximum likelihood", ""), ...methods.map(option));
    method.dataset.type = type;
  }
  showField(method, methods.length > 0);
  showField(byId("group"), type === "clogit");
  for (const id of ["reps", "seed"]) showField(byId(id), byId("vcov").value === "bootstrap");
  byId("cluster-2").disabled = !byId("cluster").value;
  byId("weights-kind").disabled = !byId("weights").value;
}

/** Fields of the model. Those left undefined stay out of the JSON. */
export function chosenOptions() {
  const cluster = [valueOf("cluster"), valueOf("cluster-2")].filter(Boolean);
  return {
    group: valueOf("group"),
    weights: valueOf("weights") && { column: valueOf("weights"), kind: valueOf("weights-kind") },
    vcov: valueOf("vcov"),
    bootstrap: valueOf("reps") && { reps: Number(valueOf("reps")), seed: Number(valueOf("seed")) },
    cluster: cluster.length ? cluster : undefined,
    method: valueOf("method"),
  };
}
