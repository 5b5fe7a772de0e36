// The dataset's columns, as the server read them.

import { byId, counted, element } from "../dom.js";

const SHOWN = 5;

function cellText(value) {
  if (value === null) return "–";
  return String(typeof value === "number" && !Number.isInteger(value) ? Number(value.toPrecision(7)) : value);
}

function valuesOf({ levels, level_count: count, range }) {
  if (!levels) return range?.map(cellText).join(" to ") ?? "";
  return levels.slice(0, SHOWN).join(", ") + (count > SHOWN ? ` and ${count - SHOWN} more` : "");
}

function originOf({ id, credit, expires_at: expiry }) {
  if (credit) return `${id}. Source: ${credit}.`;
  if (!expiry) return "Kept on the server until it is deleted.";
  const moment = new Date(expiry).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  return `Kept on the server until ${moment}.`;
}

export function showColumns(dataset) {
  byId("columns").hidden = !dataset;
  if (!dataset) return;
  byId("columns").open = true;
  byId("dataset-name").textContent = dataset.name.replaceAll("`", "");
  byId("dataset-size").textContent = `${counted(dataset.rows, "row")}, ${counted(dataset.columns.length, "column")}`;
  byId("dataset-origin").textContent = originOf(dataset);
  const row = (column) => {
    const first = dataset.preview[column.name].slice(0, SHOWN).map(cellText).join(", ");
    const cells = [column.type, column.missing.toLocaleString("en"), valuesOf(column), first];
    const name = element("th", { scope: "row" }, column.name);
    return element("tr", {}, name, ...cells.map((text) => element("td", {}, text)));
  };
  byId("column-rows").replaceChildren(...dataset.columns.map(row));
}
