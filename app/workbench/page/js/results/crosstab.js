// The outcome against one regressor, where both have few values.

import { columnOf, isWhole } from "../data/levels.js";
import { byId, offer } from "../dom.js";
import { TablePanel } from "./panels.js";
import { predictsProbability } from "./sentences.js";

const MOST_COLUMNS = 10;

const table = new TablePanel(byId("crosstab-table"), "cross-table");
const select = byId("crosstab-variable");

function requestFor({ request, reply }, columns) {
  const { outcome, event } = reply.model;
  const { where, weights, categories = {} } = request.model;
  const entries = Object.entries(categories).filter(([name]) => name === outcome || name === columns);
  // `event` is refused unless the table is 2x2. Making the other level the reference says the same for any shape.
  if (event != null) entries.push([outcome, { reference: reply.fitted.levels[0] }]);
  const { data, conf_level } = request;
  return { data, rows: outcome, columns, where, weights, categories: Object.fromEntries(entries), conf_level };
}

export function showCrosstab(result) {
  const { dataset, reply, regressors } = result;
  const isCategorical = ({ kind, levels }) => kind === "binary" || levels?.length <= MOST_COLUMNS;
  const isSmallCount = ({ name }) => isWhole(dataset, columnOf(dataset, name), MOST_COLUMNS - 1);
  const candidates = new Set([...regressors.filter(isCategorical), ...regressors.filter(isSmallCount)]);
  // The rows of a choice set depend on each other, which a cross-table would not know.
  const { model } = reply;
  const fits = candidates.size && predictsProbability(model) && !model.group && columnOf(dataset, model.outcome);
  byId("crosstab").hidden = !fits;
  if (!fits) return;
  offer(
    select,
    [...candidates].map((variable) => variable.name),
  );
  select.onchange = () => table.show("tabulate", requestFor(result, select.value), "Counts");
  select.onchange();
}
