// The marginal effects, of all regressors or of one: as sentences, as a plot and as a table.

import { byId, element, offer, showField } from "../dom.js";
import { PlotPanel, TablePanel } from "./panels.js";
import { caveatOf, sentenceOf } from "./sentences.js";

const FIRST_SENTENCES = 15;
const MOST_AT_ONCE = 100;

const plot = new PlotPanel(byId("effects-plot"), "effects");
const table = new TablePanel(byId("effects-table"), "effects");
const select = byId("effects-variable");

function showSentences(effects, reply, count = FIRST_SENTENCES) {
  const item = (effect, position) => {
    const { change, subject, finding, rest } = sentenceOf(effect, reply);
    const continues = effects[position - 1]?.variable === effect.variable;
    const parts = [element("span", {}, change), `: ${subject} `, element("b", {}, finding), rest];
    return element("li", { className: continues ? "continues" : "" }, ...parts);
  };
  byId("sentences").replaceChildren(...effects.slice(0, count).map(item));
  const more = byId("all-sentences");
  more.hidden = effects.length <= count;
  more.textContent = `Show all ${effects.length}`;
  more.onclick = () => {
    showSentences(effects, reply, Infinity);
    byId("sentences").focus({ preventScroll: true });
  };
}

function showSelected({ reply, reuse }) {
  const effects = reply.effects.filter((effect) => !select.value || effect.variable === select.value);
  const request = { ...reuse, variables: select.value ? [select.value] : undefined };
  showSentences(effects, reply);
  if (effects.every((effect) => effect.estimate === null)) plot.clear();
  else plot.show("effects", request, "Average marginal effects with their intervals, as in the sentences");
  const details = byId("effects-details");
  details.ontoggle = () => (details.open ? table.show("effects", request, "Effects") : table.clear());
  details.ontoggle();
}

export function showEffects(result) {
  const { reply, regressors } = result;
  byId("effects-body").hidden = !regressors.length;
  byId("no-effects").hidden = regressors.length > 0;
  showField(select, regressors.length > 1);
  byId("caveat").textContent = regressors.length ? caveatOf(reply) : "";
  if (!regressors.length) return;
  offer(
    select,
    regressors.map((variable) => variable.name),
    "All regressors",
  );
  if (reply.effects.length > MOST_AT_ONCE) select.selectedIndex = 1;
  select.onchange = () => showSelected(result);
  select.onchange();
}
