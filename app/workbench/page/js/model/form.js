// The model form as a whole: it keeps its fields in step, and turns them into a request.

import { columnOf, isWhole, levelsOf } from "../data/levels.js";
import { byId, element, offer } from "../dom.js";
import { leftSide, loneName, masked, quoted } from "./formula.js";
import { chosenOptions, resetOptions, showOptions } from "./options.js";
import { chosenEvent, outcomeCategory, setLevels, showOutcomeFields } from "./outcome.js";
import { clearProblem } from "./problems.js";
import { leaveOut, resetRegressors, tickedReferences, tickedTerms } from "./regressors.js";
import { OUTCOMES, TYPES } from "./types.js";

const CODE_SPAN = 1000;
const FEW_VALUES = 7;

const [form, outcome, type, formula] = ["model", "outcome", "type", "formula"].map(byId);
let dataset, onChange, isTyped, isTypeChosen;
// The outcome whose levels the form shows or is waiting for.
let known = {};

export const whenSettled = () => known.loading;

export function resetForm(chosen, example = {}) {
  dataset = chosen;
  form.reset();
  offer(
    outcome,
    dataset.columns.map((column) => column.name),
    "Choose…",
  );
  resetRegressors(dataset.columns, example.regressors);
  resetOptions(dataset.columns);
  outcome.value = example.outcome ?? "";
  type.value = example.type ?? "ols";
  byId("where").value = example.where ?? "";
  isTyped = isTypeChosen = false;
  known = {};
  update(example);
}

function update(example = {}) {
  if (isTyped) outcome.value = columnOf(dataset, loneName(leftSide(formula.value)))?.name ?? "";
  leaveOut(outcome.value);
  if (!isTyped) formula.value = outcome.value && `${quoted(outcome.value)} ~ ${tickedTerms().join(" + ")}`;
  outcome.options[0].text = isTyped ? "As typed" : "Choose…";
  outcome.disabled = byId("regressors-field").disabled = isTyped;
  byId("typed").hidden = !isTyped;
  learnOutcome(example);
  showOutcomeFields(TYPES[type.value].outcome);
  showOptions(type.value);
  showHints();
  onChange();
}

function learnOutcome(example) {
  const column = columnOf(dataset, outcome.value);
  const left = column ? quoted(column.name) : leftSide(formula.value);
  const isDiscrete = !["quantity", "count"].includes(TYPES[type.value].outcome);
  const isNew = known.left !== left;
  const seemsCoded = column && (column.levels || isWhole(dataset, column, CODE_SPAN));
  const mayHaveLevels = seemsCoded || (column && isTypeChosen && isDiscrete);
  if (!isNew && (known.loading || !mayHaveLevels)) return;

  const mine = (known = { left, levels: [] });
  const suggest = () => {
    if (!isTypeChosen && !example.type) type.value = suggestedType(column, mine);
  };
  setLevels([]);
  if (!mayHaveLevels) return suggest();
  // If the count fails, the fit will fail for the same reason and say so, or it needs no levels.
  const counting = levelsOf(dataset, column.name).catch(() => column.levels ?? []);
  mine.loading = counting.then((levels) => {
    if (known !== mine) return;
    mine.levels = levels;
    setLevels(levels, example.labels);
    suggest();
    update();
  });
}

function suggestedType(column, { left, levels }) {
  if (levels.length === 2 || /[<>=]/.test(masked(left))) return "logit";
  return column?.levels ? "mlogit" : "ols";
}

function showHints() {
  const { levels } = known;
  const mayBeCodes = type.value === "ols" && levels.length > 2 && levels.length <= FEW_VALUES;
  const advice = "If these stand for categories, choose a multinomial or ordered model.";
  byId("type-hint").textContent = mayBeCodes ? `The outcome takes only ${levels.join(", ")}. ${advice}` : "";
  byId("formula-hint").hidden = !["ols", "lpm"].includes(type.value);
}

export function currentRequest() {
  const entries = [[outcome.value, outcomeCategory()], ...(isTyped ? [] : tickedReferences())];
  const categories = entries.filter(([, category]) => Object.keys(category).length);
  const model = {
    type: type.value,
    formula: formula.value.trim(),
    where: byId("where").value.trim() || undefined,
    event: chosenEvent(),
    categories: categories.length ? Object.fromEntries(categories) : undefined,
    ...chosenOptions(),
  };
  const level = Number(byId("conf-level").value);
  return { data: dataset.id, model, conf_level: level === 0.95 ? undefined : level };
}

export function setUpForm(listener) {
  onChange = listener;
  for (const [kind, label] of Object.entries(OUTCOMES)) {
    const types = Object.entries(TYPES).filter(([, { outcome }]) => outcome === kind);
    type.append(element("optgroup", { label }, ...types.map(([value, { name }]) => new Option(name, value))));
  }
  form.oninput = ({ target }) => {
    isTyped ||= target === formula;
    isTypeChosen ||= target === type;
    clearProblem();
    update();
  };
  // A field that the browser finds invalid has to be visible for it to say so.
  byId("options").addEventListener("invalid", () => (byId("options").open = true), true);
  byId("options").ontoggle = ({ target }) => target.open && target.scrollIntoView({ block: "nearest" });
  formula.onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    form.requestSubmit();
  };
  byId("untype").onclick = () => {
    isTyped = false;
    clearProblem();
    update();
    outcome.focus();
  };
}
