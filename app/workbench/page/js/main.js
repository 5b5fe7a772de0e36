// Joins the three parts of the page: the data, the model and the results.

import { Activity } from "./activity.js";
import { compute } from "./api.js";
import { showColumns } from "./data/columns.js";
import { listDatasets, setUpPicker } from "./data/picker.js";
import { button, byId } from "./dom.js";
import { setUpKey } from "./key.js";
import { EXAMPLES } from "./model/examples.js";
import { currentRequest, resetForm, setUpForm, whenSettled } from "./model/form.js";
import { clearProblem, requireComplete, showBesideField } from "./model/problems.js";
import { clearResults, markIfStale, revealResults, showResults } from "./results/results.js";

const fitting = new Activity(byId("fit-activity"));
let dataset = null;

function useDataset(chosen) {
  dataset = chosen;
  fitting.clear();
  clearProblem();
  clearResults();
  showColumns(dataset);
  byId("welcome").hidden = Boolean(dataset);
  byId("model").hidden = !dataset;
  if (!dataset) return;
  const example = EXAMPLES[dataset.id];
  resetForm(dataset, example);
  if (example) fit();
  else byId("outcome").focus({ preventScroll: true });
}

function fit() {
  clearProblem();
  const work = async (task) => {
    await whenSettled();
    task.signal.throwIfAborted();
    requireComplete();
    const request = currentRequest();
    return { request, reply: await compute("fit", request, task) };
  };
  const show = ({ request, reply }) => {
    showResults(dataset, request, reply);
    // Someone who has gone on editing keeps their place.
    if (!markIfStale(currentRequest())) revealResults();
  };
  fitting.run("fitting", work, show, explain);
}

function explain(problem) {
  const firth = [...byId("method").options].find((option) => option.value === "firth" && !option.selected);
  if (problem.code === "separation" && firth) {
    const fitWithFirth = () => {
      firth.selected = byId("options").open = true;
      markIfStale(currentRequest());
      fit();
    };
    fitting.fail(problem.message, button("Fit with Firth's penalty", fitWithFirth, { className: "link" }));
    return true;
  }
  return showBesideField(problem);
}

byId("model").onsubmit = (event) => {
  event.preventDefault();
  fit();
  byId("submit").scrollIntoView({ block: "nearest" });
};
setUpForm(() => markIfStale(currentRequest()));
setUpPicker(useDataset);
setUpKey(listDatasets);
listDatasets();
