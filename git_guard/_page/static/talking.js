// Asking the server, and telling the person what came of it. Text from the server only ever becomes textContent.
"use strict";

const one = (selector, within = document) => within.querySelector(selector);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const STOPPED = "The server has stopped, so nothing can be changed here. Run git guard review again.";

class Refusal extends Error {
  constructor(message, warnings = [], isLasting = false) {
    super(message);
    Object.assign(this, { warnings, isLasting });
  }
}

function element(tag, text = "", className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

// What stands between backticks is a command.
function sentence(tag, text, className = "") {
  const node = element(tag, "", className);
  node.append(...text.split("`").map((part, number) => (number % 2 ? element("code", part) : part)));
  return node;
}

// The page's own address says what is shown, and has the token.
async function ask(path, more = [], body = undefined) {
  const query = new URLSearchParams(location.search);
  for (const [name, value] of more) query.append(name, value);
  let response;
  try {
    response = await fetch(`${path}?${query}`, body && { method: "POST", body: JSON.stringify(body) });
  } catch {
    throw new Refusal(STOPPED, [], true);
  }
  if (response.ok) return response;
  if (response.status !== 409) throw new Refusal(await response.text(), [], response.status === 403);
  const { message, warnings } = await response.json();
  throw new Refusal(message, warnings);
}

async function askForMarkup(path, more) {
  const template = document.createElement("template");
  template.innerHTML = await (await ask(path, more)).text();
  return template.content;
}

function showTrouble(message) {
  Object.assign(one("#trouble"), { textContent: message, hidden: !message });
  Object.assign(one("#live"), { textContent: message ? "Not live" : "Live", className: message ? "off" : "" });
}

let toastTimer;

// What went wrong, or came with a warning, stays until it is closed.
function toast(message, warnings = [], { isBad = false, action = "" } = {}) {
  const box = sentence("div", message, isBad ? "bad" : "");
  const stays = isBad || warnings.length > 0;
  if (action) Object.assign(box.appendChild(element("button", "Take back")).dataset, { do: "back", action });
  if (stays) box.appendChild(element("button", "Close")).dataset.do = "escape";
  box.append(...warnings.slice(0, 20).map((text) => sentence("p", text, "meta")));
  one("#toast").replaceChildren(box);
  clearTimeout(toastTimer);
  if (!stays) toastTimer = setTimeout(() => box.remove(), 6000);
}

function report(error) {
  if (error.isLasting) showTrouble(error.message);
  toast(error.message, error.warnings, { isBad: true });
}

// Resolves to the value of the button that closed it.
function showDialog(dialog) {
  dialog.returnValue = "";
  dialog.onclick = ({ target }) => target.matches("button") && dialog.close(target.value);
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.returnValue), { once: true }));
}

function confirmed(title, verb, { message, preview = [], warnings = [] }) {
  const dialog = one("#confirm");
  one("h2", dialog).textContent = title;
  one(".lead", dialog).textContent = message;
  one(".preview", dialog).replaceChildren(...preview.map((text) => element("li", text)));
  one(".warnings", dialog).replaceChildren(...warnings.map((text) => sentence("li", text)));
  one(".primary", dialog).textContent = verb;
  return showDialog(dialog);
}
