// The panel from which the request is copied.

import { urlOf } from "../api.js";
import { byId } from "../dom.js";
import { apiKey } from "../key.js";
import { SNIPPETS } from "./snippets.js";

export function showRequest(dataset, request) {
  const show = () => {
    const language = byId("languages").querySelector(":checked").value;
    byId("snippet").textContent = SNIPPETS[language](urlOf("fit"), request, Boolean(apiKey()));
    byId("copied").textContent = "";
  };
  byId("languages").onchange = show;
  byId("request-hint").textContent = [
    dataset.expires_at ? "The id in “data” works until this upload expires." : "",
    apiKey() ? "Set FITWIRE_API_KEY to your key first." : "",
  ].join(" ");
  show();
}

byId("copy").onclick = async () => {
  try {
    await navigator.clipboard.writeText(byId("snippet").textContent);
    byId("copied").textContent = "Copied";
  } catch {
    // Browsers keep the clipboard from pages served over plain HTTP by another machine.
    getSelection().selectAllChildren(byId("snippet"));
    byId("copied").textContent = "Selected: copy it with your keyboard or menu";
  }
};
