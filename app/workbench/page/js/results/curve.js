// Average predictions across the values of one regressor, optionally for each level of another.

import { columnOf, isWhole, levelsOf } from "../data/levels.js";
import { byId, offer, showField } from "../dom.js";
import { PlotPanel } from "./panels.js";
import { predictsProbability } from "./sentences.js";

const POINTS = 25;
// The server plots dates as labelled rows, not along an axis.
const DATES = 7;
const MOST_CURVES = 8;
const COUNTABLE_SPAN = 200;

const plot = new PlotPanel(byId("curve-plot"), "curve");
const [across, from, to, group] = ["variable", "from", "to", "group"].map((name) => byId(`curve-${name}`));

/** The values of a variable that has no slope, or else undefined. */
const levelsIn = ({ kind, levels }) => ({ category: levels, binary: [0, 1] })[kind];

function grid(kind) {
  const [low, high] = [from.valueAsNumber, to.valueAsNumber];
  const length = kind === "date" ? DATES : POINTS;
  const values = Array.from({ length }, (_, i) => low + ((high - low) * i) / (length - 1));
  const asDay = (time) => new Date(time).toISOString().slice(0, 10);
  return [...new Set(kind === "date" ? values.map(asDay) : values)];
}

/** The range of a column: within the filter where it can be counted, and else in the whole dataset. */
async function rangeOf(dataset, name, where, task) {
  const column = columnOf(dataset, name);
  if (!where || !isWhole(dataset, column, COUNTABLE_SPAN)) return { range: column.range, isUnfiltered: Boolean(where) };
  const levels = await levelsOf(dataset, name, where, task);
  return { range: [levels[0], levels.at(-1)] };
}

function whyNoCurve({ model, statistics }) {
  if (statistics.absorbed) {
    return "There is no curve: absorbed effects hold the level of the prediction. For one, write factor(firm).";
  }
  return model.group
    ? "There is no curve: giving every alternative the same value only cancels the regressor out."
    : "";
}

/** Fewer digits for the two ends, without leaving the range. */
function tidied([low, high]) {
  const places = Math.min(15, Math.max(0, Math.ceil(2 - Math.log10(high - low))));
  const unit = 10 ** places;
  return [Math.ceil(low * unit) / unit, Math.floor(high * unit) / unit];
}

export function showCurve({ dataset, reply, reuse, regressors }) {
  const { model } = reply;
  const predicted = predictsProbability(model) ? "probability" : model.outcome;
  byId("curve").hidden = !regressors.length;
  byId("curve-title").textContent = `Predicted ${predicted}`;
  const obstacle = whyNoCurve(reply);
  byId("no-curve").textContent = obstacle;
  byId("curve-body").hidden = Boolean(obstacle);
  if (!regressors.length || obstacle) return;

  const named = (name) => regressors.find((variable) => variable.name === name);
  const draw = () => {
    if (!from.reportValidity() || !to.reportValidity()) return plot.clear();
    const variable = named(across.value);
    const at = [[variable.name, levelsIn(variable) ?? grid(variable.kind)]];
    if (group.value) at.push([group.value, levelsIn(named(group.value))]);
    plot.show("margins", { ...reuse, at: Object.fromEntries(at) }, `Predicted ${predicted} across ${variable.name}`);
  };
  const explain = (remark) => {
    const meaning = `The average prediction with ${across.value} set to each value on every row.`;
    byId("curve-hint").textContent = meaning + remark;
  };
  const choose = () => {
    const variable = named(across.value);
    const groups = regressors.filter((other) => other !== variable && levelsIn(other)?.length <= MOST_CURVES);
    offer(
      group,
      groups.map((other) => other.name),
      "None",
    );
    showField(group, groups.length > 0);
    for (const end of [from, to]) {
      showField(end, !levelsIn(variable));
      end.type = variable.kind === "date" ? "date" : "number";
      end.value = "";
    }
    explain("");
    if (levelsIn(variable)) return draw();
    const useRange = ({ range, isUnfiltered }) => {
      [from.value, to.value] = variable.kind === "date" ? range.map((end) => end.slice(0, 10)) : tidied(range);
      explain(isUnfiltered ? " The range is that of the whole dataset, and may reach beyond the filtered rows." : "");
      draw();
    };
    plot.prepare((task) => rangeOf(dataset, variable.name, model.where, task), useRange);
  };

  const before = named(across.value);
  offer(
    across,
    regressors.map((variable) => variable.name),
  );
  across.value = (before ?? regressors.find((variable) => !levelsIn(variable)) ?? regressors[0]).name;
  byId("curve-controls").onchange = ({ target }) => (target === across ? choose() : draw());
  choose();
}
