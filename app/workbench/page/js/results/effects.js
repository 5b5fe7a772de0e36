// The marginal effects: as sentences, as a plot and as a table.

import { byId, element } from "../dom.js";
import { PlotPanel, TablePanel } from "./panels.js";
import { caveatOf, sentenceOf } from "./sentences.js";

const FIRST_SENTENCES = 12;

const plot = new PlotPanel(byId("effects-plot"), "effects");
const table = new TablePanel(byId("effects-table"), "effects");

function showSentences(reply, count) {
  const item = (effect, position, all) => {
    const { change, subject, finding, rest } = sentenceOf(effect, reply);
    const continues = all[position - 1]?.variable === effect.variable;
    const parts = [element("span", {}, change), `: ${subject} `, element("b", {}, finding), rest];
    return element("li", { className: continues ? "continues" : "" }, ...parts);
  };
  byId("sentences").replaceChildren(...reply.effects.slice(0, count).map(item));
  byId("all-sentences").hidden = reply.effects.length <= count;
}

export function showEffects({ reply, reuse }) {
  byId("effects-body").hidden = !reply.effects.length;
  byId("no-effects").hidden = reply.effects.length > 0;
  if (!reply.effects.length) return;
  showSentences(reply, FIRST_SENTENCES);
  byId("all-sentences").textContent = `Show all ${reply.effects.length}`;
  byId("all-sentences").onclick = () => {
    showSentences(reply, Infinity);
    byId("sentences").focus({ preventScroll: true });
  };
  byId("caveat").textContent = caveatOf(reply);
  plot.show("effects", reuse, "Average marginal effects with their intervals. The sentences give each in words.");

  const details = byId("effects-details");
  details.ontoggle = () => details.open && table.show("effects", reuse, "Effects");
  details.ontoggle();
}
