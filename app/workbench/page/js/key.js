// The API key, which stays in this tab.

import { byId } from "./dom.js";

const STORED_AS = "fitwire-key";

export const apiKey = () => sessionStorage.getItem(STORED_AS);

function showForm(shown, message = "Kept in this tab only.") {
  byId("key-form").hidden = !shown;
  byId("key-toggle").ariaExpanded = shown;
  byId("key-message").textContent = message;
  byId(shown ? "key" : "key-toggle").focus();
}

export function askForKey() {
  showForm(true, apiKey() ? "The server refused that key." : "This server needs a key. It is kept in this tab only.");
}

export function setUpKey(onChange) {
  byId("key").value = apiKey() ?? "";
  byId("key-toggle").onclick = () => showForm(byId("key-form").hidden);
  byId("key-form").onsubmit = (event) => {
    event.preventDefault();
    sessionStorage.setItem(STORED_AS, byId("key").value.trim());
    showForm(false);
    onChange();
  };
}
