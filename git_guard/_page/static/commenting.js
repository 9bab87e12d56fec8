// Comments on lines: those that are being written, and those that have been sent.
"use strict";

const drafts = new Map(); // from each form to what it is about

function openDraft(hunk, cell) {
  const at = cell?.dataset.at ?? "";
  let [form] = [...drafts].find(([, about]) => about.hunk === hunk.dataset.hunk && about.at === at) ?? [];
  if (!form) {
    form = one("#draft").content.firstElementChild.cloneNode(true);
    const card = hunk.closest(".card");
    const about = { hunk: hunk.dataset.hunk, at, path: one(".path", card).textContent, line: cell?.dataset.line ?? "" };
    const quote = cell && !revealed.has(card.dataset.key) ? one(".text", cell).textContent : "";
    Object.assign(about, { card: card.id, sign: cell && one(".sign", cell).textContent });
    const worktree = new URLSearchParams(location.search).get("w");
    drafts.set(form, { ...about, quote, worktree, steps: hunk.dataset.steps.split(" ") });
    one("label .meta", form).textContent = `Comment on ${[about.path, about.line].filter(Boolean).join(", ")}`;
    placeComments();
  }
  one("textarea", form).focus();
}

function closeDraft(form) {
  const hunk = form.closest(".hunk");
  drafts.delete(form);
  (form.closest(".aside-row") ?? form).remove();
  hunk?.focus({ preventScroll: true });
}

// Puts a form or a comment below its line, or says that the line is not on the page.
function attach(node, { hunk, at }) {
  const article = all(".hunk").find((each) => each.dataset.hunk === hunk);
  if (!article) return false;
  if (article.contains(node)) return true;
  const row = all(".code", article).find((cell) => cell.dataset.at === at)?.closest("tr");
  if (!row) return Boolean(article.appendChild(node));
  const cell = Object.assign(element("td"), { colSpan: row.cells.length });
  cell.append(node);
  row.after(element("tr", "", "aside-row"));
  row.nextElementSibling.append(cell);
  return true;
}

// If a hunk has changed, and so has another id, a draft follows its line.
function followTheLine(about) {
  if (!about.quote || one(`.hunk[data-hunk="${about.hunk}"]`)) return;
  const cells = all(`#${about.card} .code`).filter(
    (cell) => one(".text", cell).textContent === about.quote && one(".sign", cell).textContent === about.sign,
  );
  const cell = cells.find((each) => each.dataset.line === about.line) ?? cells[0];
  const hunk = cell?.closest(".hunk");
  if (hunk) Object.assign(about, { hunk: hunk.dataset.hunk, at: cell.dataset.at, line: cell.dataset.line });
}

// A draft whose hunk has gone is kept in a corner of the window.
function placeComments() {
  for (const note of all(".hunk .note")) (note.closest(".aside-row") ?? note).remove();
  for (const [form, about] of drafts) {
    followTheLine(about);
    const isAttached = attach(form, about);
    one('[data-do="send-and-reject"]', form).hidden = !isAttached || !idsOf(form.closest(".hunk")).length;
    if (!isAttached && !one("textarea", form).value.trim()) closeDraft(form);
    else if (!isAttached && form.parentNode !== one("#strays")) one("#strays").append(form);
  }
  for (const note of all("#notes .note").reverse()) attach(note.cloneNode(true), note.dataset);
}

function sendDraft(form, rejects) {
  const [about, hunk, text] = [drafts.get(form), form.closest(".hunk"), one("textarea", form).value];
  const request = rejects
    ? { action: "reject", ids: idsOf(hunk), prompt: hunk.dataset.prompt, text }
    : { action: "comment", text, ...about };
  return act(request, { node: form, whenDone: () => closeDraft(form), worktree: about.worktree });
}

addEventListener("beforeunload", (event) => {
  if ([...drafts.keys()].some((form) => one("textarea", form).value.trim())) event.preventDefault();
});
