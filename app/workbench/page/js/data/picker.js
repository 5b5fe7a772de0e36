// Getting a dataset: a file, a sample, or an earlier upload of the same API key.

import { Activity } from "../activity.js";
import { call, upload } from "../api.js";
import { button, byId, element, showNotes } from "../dom.js";

const UPLOAD_TTL = 8 * 60 * 60;

const activity = new Activity(byId("data-activity"));
const listing = new Activity(byId("datasets"));
const readingFields = byId("reading-form").querySelectorAll("[name]");
let onDataset, current, file;

const pathOf = (id) => `datasets/${encodeURIComponent(id)}`;

function use(dataset) {
  current = dataset;
  const notes = dataset?.notes ?? [];
  showNotes(byId("data-notes"), notes);
  offerFieldsNamedIn(notes.map((note) => note.message).join(" "));
  for (const choice of byId("datasets").querySelectorAll("button")) choice.ariaPressed = choice.value === dataset?.id;
  byId("delete").hidden = !dataset || dataset.id.startsWith("sample:");
  onDataset(dataset);
}

/** Messages name in backticks the upload field that settles a reading. */
function offerFieldsNamedIn(text) {
  const named = [...readingFields].filter((field) => text.includes(`\`${field.name}\``));
  for (const field of readingFields) {
    field.closest("label").classList.toggle("named", named.includes(field) || field.value !== "");
  }
  byId("reading-form").classList.toggle("brief", named.length > 0);
  byId("reading").open = named.length > 0;
  return named;
}

function setFile(chosen) {
  file = chosen;
  byId("reading-form").reset();
  byId("reading").hidden = !file;
}

function readFile() {
  const fields = Object.fromEntries([...new FormData(byId("reading-form"))].filter(([, value]) => value));
  use(null);
  const send = (task) => upload(file, { ...fields, ttl: UPLOAD_TTL }, task);
  activity.run("uploading", send, use, (problem) => {
    offerFieldsNamedIn(problem.message)[0]?.focus();
  });
}

function chooseFile(chosen) {
  if (!chosen) return;
  setFile(chosen);
  readFile();
}

function open(id) {
  setFile(null);
  use(null);
  activity.run("loading", async ({ signal }) => (await call(pathOf(id), { signal })).json(), use);
}

function deleteUpload() {
  const { id } = current;
  const forget = () => {
    setFile(null);
    use(null);
    listDatasets();
    byId("file").focus();
  };
  activity.run("deleting", ({ signal }) => call(pathOf(id), { method: "DELETE", signal }), forget);
}

function showChoices({ datasets }) {
  const choice = ({ id, name }) =>
    button(id.startsWith("sample:") ? id.slice("sample:".length) : name, () => open(id), {
      value: id,
      title: name,
      ariaPressed: id === current?.id,
    });
  byId("datasets").replaceChildren(element("span", { className: "muted" }, "or try"), ...datasets.map(choice));
}

export function listDatasets() {
  listing.run("loading", async ({ signal }) => (await call("datasets", { signal })).json(), showChoices);
}

export function setUpPicker(listener) {
  onDataset = listener;
  byId("file").onchange = ({ target }) => {
    chooseFile(target.files[0]);
    target.value = ""; // Lets the same file be chosen again after it was edited.
  };
  byId("reading-form").onsubmit = (event) => {
    event.preventDefault();
    readFile();
  };
  byId("all-reading").onclick = () => {
    byId("reading-form").classList.remove("brief");
    readingFields[0].focus();
  };
  byId("delete").onclick = deleteUpload;
  for (const name of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(name, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      byId("drop").classList.toggle("dragging", name === "dragover");
      if (name === "drop") chooseFile(event.dataTransfer.files[0]);
    });
  }
}
