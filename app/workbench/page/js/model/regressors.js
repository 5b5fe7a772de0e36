// The list of columns to tick, each with its shape or its reference level.

import { byId, element, offer } from "../dom.js";
import { SHAPES, quoted } from "./formula.js";

const FEW_COLUMNS = 14;

let rows = [];
let outcome = null;

function rowOf(column, shape) {
  const { name, type, levels } = column;
  const box = element("input", { type: "checkbox", checked: Boolean(shape) });
  const select = element("select");
  if (type === "text" || type === "category") {
    select.ariaLabel = `Reference level of ${name}`;
    select.append(new Option("vs first level", ""), ...levels.map((level, i) => new Option(`vs ${level}`, i)));
  } else if (type === "number" || type === "mixed") {
    select.ariaLabel = `How ${name} enters`;
    offer(select, Object.keys(SHAPES));
    select.value = shape ?? "linear";
  }
  const about = levels ? `${column.level_count} levels` : type === "number" ? "" : type;
  const label = element("label", {}, box, element("span", { title: name }, name));
  const item = element("li", {}, label, element("small", {}, about), ...(select.length ? [select] : []));
  return { column, box, select, item };
}

function showMatches() {
  const sought = byId("find").value.toLowerCase();
  for (const { column, item } of rows) {
    item.hidden = column.name === outcome || !column.name.toLowerCase().includes(sought);
  }
}

export function resetRegressors(columns, shapes = {}) {
  const shapeOf = new Map(Object.entries(shapes));
  rows = columns.map((column) => rowOf(column, shapeOf.get(column.name)));
  byId("regressors").replaceChildren(...rows.map((row) => row.item));
  byId("find").hidden = columns.length <= FEW_COLUMNS;
}

export function leaveOut(name) {
  outcome = name;
  showMatches();
}

const ticked = () => rows.filter(({ box, column }) => box.checked && column.name !== outcome);

export const tickedTerms = () =>
  ticked().map(({ column, select }) => (SHAPES[select.value] ?? SHAPES.linear)(quoted(column.name)));

/** Entries of `categories` for the reference levels that were chosen. */
export const tickedReferences = () =>
  ticked()
    .filter(({ column, select }) => column.levels && select.value)
    .map(({ column, select }) => [column.name, { reference: column.levels[select.value] }]);

byId("find").oninput = showMatches;
byId("find").onkeydown = (event) => {
  if (event.key === "Enter") event.preventDefault(); // It would fit the model.
};
