// Shows a fit in all its panels, and says so when the form has moved on from it.

import { byId, counted, element, showNotes } from "../dom.js";
import { METHODS, TYPES } from "../model/types.js";
import { showCrosstab } from "./crosstab.js";
import { showCurve } from "./curve.js";
import { showEffects } from "./effects.js";
import { TablePanel, clearPanels } from "./panels.js";
import { showRequest } from "./request.js";

const table = new TablePanel(byId("table"), "regression");
let shownRequest = null;

function titleOf({ model, statistics }) {
  const { name, title = name } = TYPES[model.type];
  return `${statistics.first_stage ? "Two-stage least squares" : title} of ${model.outcome}`;
}

function errorsOf({ vcov, clusters, bootstrap }) {
  const groups = Object.entries(clusters ?? {}).map(([name, count]) => `${name} (${counted(count, "cluster")})`);
  const clustered = groups.length ? `clustered by ${groups.join(" and ")}` : "";
  if (bootstrap) return [`bootstrap, ${counted(bootstrap.reps, "replicate")}`, clustered].filter(Boolean).join(", ");
  return clustered || vcov.replace(/^hc\d/, (name) => `robust (${name.toUpperCase()})`);
}

function factsOf({ model, sample, inference }) {
  const facts = [
    ["Rows used", `${sample.used.toLocaleString("en")} of ${sample.rows.toLocaleString("en")}`],
    ["Filter", model.where],
    ["Event", model.event],
    ["Base outcome", model.base],
    ["Order", TYPES[model.type].outcome === "ordered" ? model.outcomes.join(" < ") : null],
    ["Choice set", model.group],
    ["Weights", model.weights && `${model.weights.column} (${model.weights.kind})`],
    ["Method", METHODS[model.method]],
    ["Standard errors", errorsOf(inference)],
  ];
  return facts.filter(([, value]) => value != null);
}

export function showResults(dataset, request, reply) {
  clearResults();
  shownRequest = JSON.stringify(request);
  byId("results").hidden = byId("columns").open = false;
  byId("result-title").textContent = titleOf(reply);
  byId("result-formula").textContent = reply.model.formula;
  const fact = ([name, value]) => element("li", {}, element("span", { className: "muted" }, name), ` ${value}`);
  byId("facts").replaceChildren(...factsOf(reply).map(fact));

  const moving = new Set(reply.effects.map((effect) => effect.variable));
  const isOnEffects = ({ code, names }) =>
    code === "derived_column" || (code === "not_estimable" && names.some((name) => moving.has(name)));
  showNotes(byId("effect-notes"), reply.notes.filter(isOnEffects));
  showNotes(
    byId("fit-notes"),
    reply.notes.filter((note) => !isOnEffects(note)),
  );

  const result = {
    dataset,
    request,
    reply,
    regressors: reply.fitted.variables.filter((variable) => moving.has(variable.name)),
    // What a later request needs to use this fit without fitting again.
    reuse: { data: request.data, model: reply.fitted, conf_level: request.conf_level },
  };
  showEffects(result);
  byId("table-hint").textContent = TYPES[reply.model.type].reading ?? "";
  table.show("fit", { ...request, effects: false }, "Coefficients");
  showCurve(result);
  showCrosstab(result);
  showRequest(dataset, request);
}

export function revealResults() {
  byId("result-title").focus({ preventScroll: true });
  const { top } = byId("result-title").getBoundingClientRect();
  if (top < 0 || top > innerHeight / 2) byId("output").scrollIntoView();
}

export function clearResults() {
  clearPanels();
  shownRequest = null;
  byId("results").hidden = byId("stale").hidden = true;
}

export function markIfStale(request) {
  const isStale = shownRequest !== null && shownRequest !== JSON.stringify(request);
  byId("stale").hidden = !isStale;
  byId("results").classList.toggle("stale", isStale);
  return isStale;
}
