// Each marginal effect as one plain sentence.

import { argumentOf, loneName } from "../model/formula.js";
import { TYPES } from "../model/types.js";

export const predictsProbability = (model) => model.event != null || model.outcomes != null;

const digits = (size, options) => size.toLocaleString("en", options);
const amount = (size) => digits(size, size >= 100 ? { maximumFractionDigits: 0 } : significant(3));
const percent = (size) => digits(size, size >= 1 ? ONE_DECIMAL : significant(2));
const significant = (count) => ({ minimumSignificantDigits: count, maximumSignificantDigits: count });
const ONE_DECIMAL = { minimumFractionDigits: 1, maximumFractionDigits: 1 };
const direction = (value) => (value < 0 ? "lower" : "higher");

function changeOf(effect, { model, fitted }) {
  const name = model.group ? `own ${effect.variable}` : effect.variable;
  if (effect.change === "discrete") return `${name} ${effect.to} rather than ${effect.from}`;
  const isDate = fitted.variables.some((variable) => variable.name === effect.variable && variable.kind === "date");
  return `${name}, per ${isDate ? "day later" : "unit more"}`;
}

function subjectOf(effect, model) {
  if (model.group) return "probability of being chosen";
  if (!predictsProbability(model)) {
    return TYPES[model.type].outcome === "count" ? `expected count of ${model.outcome}` : model.outcome;
  }
  const level = effect.outcome ?? model.event;
  const isWord = typeof effect.outcome === "string" && /^\p{L}/u.test(level);
  if (isWord) return `probability of ${level}`;
  // Without the brackets, a numeric level would run into the figure after it.
  const condition = argumentOf("I", model.outcome);
  return `probability of (${condition && level === true ? condition : `${model.outcome} = ${level}`})`;
}

/** The `y` of a linear model of `log(y)`. A column that is merely called so could be a log to any base. */
function unlogged({ model: { type, outcome }, fitted }) {
  const isColumn = fitted.variables.some((variable) => variable.name === outcome);
  const inside = type === "ols" && !isColumn && argumentOf("log", outcome);
  return inside && (loneName(inside) ?? inside);
}

function intervalOf({ conf_low: low, conf_high: high }, size, level) {
  if (low === null || high === null) return "no interval is available";
  const end = (value) => (value === 0 ? "0" : size(value));
  const ends = low < 0 && high > 0 ? `${end(low)} lower to ${end(high)} higher` : sameSide(low, high, end);
  return `${level * 100}% interval ${ends}`;
}

const sameSide = (low, high, end) =>
  low < 0 ? `${end(high)} to ${end(low)} lower` : `${end(low)} to ${end(high)} higher`;

/** The parts of "`change`: `subject` `finding``rest`", kept apart so that the finding can be stressed. */
export function sentenceOf(effect, reply) {
  const { model, inference } = reply;
  const { estimate } = effect;
  const parts = { change: changeOf(effect, reply), subject: subjectOf(effect, model) };
  if (estimate === null) return { ...parts, finding: "has no estimate", rest: "; the note above says why." };

  const inPoints = predictsProbability(model);
  const size = (value) => (inPoints ? percent(100 * Math.abs(value)) : amount(Math.abs(value)));
  const moved = `${size(estimate)}${inPoints ? " percentage points" : ""} ${direction(estimate)}`;
  const original = !inPoints && estimate !== 0 && unlogged(reply);
  const inPercent = original
    ? `; that is ${original} about ${percent(100 * Math.abs(Math.expm1(estimate)))}% ${direction(estimate)}`
    : "";
  const interval = intervalOf(effect, size, inference.conf_level);
  return { ...parts, finding: estimate === 0 ? "unchanged" : moved, rest: `, ${interval}${inPercent}.` };
}

export function caveatOf({ model, statistics, effects }) {
  const absorbed = Object.keys(statistics.absorbed ?? {});
  const held = model.group ? "the other regressors and the rival alternatives" : "the other regressors";
  const within = absorbed.length ? ` and the effects of ${absorbed.join(" and ")}` : "";
  return [
    `These are associations, averaged over the rows used, with ${held}${within} held fixed.`,
    statistics.first_stage
      ? "An instrumented one is causal only if its instruments are valid."
      : "The model alone does not show that they are causal.",
    effects.some((effect) => effect.change === "slope") ? "“Per unit” is a slope: the rate for a small change." : "",
  ].join(" ");
}
