// What the buttons and the keys do.
"use strict";

const idsOf = (node) => node?.dataset.ids.split(" ").filter(Boolean) ?? [];

// `node` is dimmed meanwhile, and takes no second request.
function act(request, { node, whenDone, worktree = null } = {}) {
  if (node?.matches(".busy")) return queue;
  node?.classList.add("busy");
  return inTurn(async () => {
    try {
      const outcome = await (await ask("/do", worktree === null ? [] : [["w", worktree]], request)).json();
      whenDone?.(outcome);
      await redraw();
      toast(outcome.message, outcome.warnings, outcome);
    } catch (error) {
      if (!error.isLasting) await redraw().catch(() => {});
      throw error;
    } finally {
      node?.classList.remove("busy");
    }
  });
}

// The places at which the keys stop: each hunk, and the head of a file whose hunks are not showing.
function stops() {
  return all(".card").flatMap((card) => {
    const hunks = card.matches(".folded") ? [] : all(".hunk", card);
    return hunks.length ? hunks : [one("header", card)];
  });
}

function select(stop, scrolls = true) {
  for (const each of all(".current, .cursor")) each.classList.remove("current", "cursor");
  if (!stop) return;
  stop.classList.add("current");
  stop.focus({ preventScroll: true });
  const box = stop.getBoundingClientRect();
  const isTall = box.height > innerHeight - 150;
  if (scrolls && (box.top < 90 || box.bottom > innerHeight)) stop.scrollIntoView({ block: isTall ? "start" : "nearest" });
}

const firstInSight = (list) => list.find((each) => each.getBoundingClientRect().bottom > 110);

async function move(by, byFile = false) {
  const from = one(".current");
  const list = byFile ? stops().filter((stop, n, its) => !stop.closest(".card").contains(its[n - 1] ?? null)) : stops();
  const at = list.findIndex((stop) => (byFile ? stop.closest(".card").contains(from) : stop === from));
  const stop = at < 0 ? firstInSight(list) : list[at + by];
  if (!stop && by > 0) one("#more button")?.click();
  if (!stop) return;
  const card = stop.closest(".card");
  if (card.matches(".folded") || !one(".waiting", card)) return select(stop);
  await inTurn(() => fill([card]));
  select(all(`#${card.id} .hunk`).at(by > 0 || byFile ? 0 : -1));
}

function moveCursor(by) {
  const cells = all(".current .code").filter((cell, n, its) => cell.dataset.at !== its[n - 1]?.dataset.at);
  const at = cells.indexOf(one(".cursor"));
  const cell = at < 0 ? cells.find((each) => !each.matches(".same")) : cells[at + by];
  if (!cell) return;
  one(".cursor")?.classList.remove("cursor");
  cell.classList.add("cursor");
  cell.scrollIntoView({ block: "nearest" });
}

// A key acts only on what the person can see. If that is nothing yet, the first press shows what the next would take.
function aimedAt(button) {
  if (button) return button.closest(".hunk, .card > header");
  const box = one(".current")?.getBoundingClientRect();
  if (box && box.bottom > 60 && box.top < innerHeight) return one(".current");
  select(firstInSight(stops()));
  return null;
}

// Afterwards the next hunk is the current one. A click never scrolls the page.
async function decide(action, button, isWholeFile) {
  const stop = aimedAt(button);
  const node = isWholeFile || stop?.matches('header, [data-ids=""]') ? stop?.closest(".card") : stop;
  if (!idsOf(node).length) return;
  const list = stops();
  const others = [...list.slice(list.indexOf(stop) + 1 || list.findIndex((each) => node.contains(each))), ...list.reverse()];
  const next = others.find((each) => !node.contains(each));
  const [name, card] = next ? [next.matches(".hunk") && nameOf(next), `#${next.closest(".card").id}`] : [];
  const was = nameOf(node);
  // It goes at once, since working out the rest of a large review takes a moment more.
  const isLast = !node.matches(".hunk") || all(".hunk", node.closest(".card")).length === 1;
  const going = isLast ? node.closest(".card") : node;
  const whenDone = ({ warnings }) => warnings.length || keepingThePlace(() => going.remove());
  await act({ action, ids: idsOf(node), prompt: node.dataset.prompt }, { node, whenDone });
  if (!next || one(was) || document.activeElement.matches("textarea")) return;
  select((name && one(name)) || stops().find((each) => each.closest(card)), !button);
}

// A key may have been meant as text, so what a key does to many files is confirmed.
async function decideAll(action, button) {
  const [ids, { prompt }] = [idsOf(one("#summary")), one("#summary").dataset];
  if (!one(`[data-do="${action}-all"]`)) return;
  const verb = action === "keep" ? "Keep" : "Reject";
  const title = `${verb} ${prompt ? "this prompt's changes" : "everything"}?`;
  const preview = all(".card .path").map((path) => path.textContent);
  if ((action === "reject" || !button) && !(await confirmed(title, verb, { message: "They are in:", preview }))) return;
  await act({ action, ids, prompt });
}

async function goBack(action) {
  const { id, title: name } = one("#summary").dataset;
  if (!one(`[data-do="${action}"]`)) return;
  const verb = action === "undo" ? "Undo" : "Rewind";
  const title = `${verb}${action === "undo" ? "" : " to before"} “${name || id}”?`;
  try {
    let outcome = await (await ask("/do", [], { action, id })).json();
    while (outcome.plan) {
      if (!(await confirmed(title, verb, outcome))) return;
      outcome = await (await ask("/do", [], { action, id, plan: outcome.plan })).json();
    }
    await inTurn(redraw);
    toast(outcome.message, outcome.warnings, outcome);
  } catch (error) {
    report(error);
  }
}

// A hunk that comes back is the current one again.
async function takeBack(button) {
  const before = new Set(all(".hunk").map(nameOf));
  await act({ action: "back", id: (button ?? one("#back")).dataset.action ?? "" });
  const back = all(".hunk").find((hunk) => !before.has(nameOf(hunk)));
  if (back && !document.activeElement.matches("textarea")) select(back, !button);
}

function comment(button) {
  const hunk = aimedAt(button) ?? one(".current");
  if (!hunk?.matches(".hunk") || !one('[data-do="comment"]', hunk)) {
    showDialog(one("#no-comment")); // it also catches what is being typed
    return;
  }
  openDraft(hunk, one(".cursor", hunk) ?? one(".code.add", hunk) ?? one(".code.del", hunk));
}

async function toggleFold(button) {
  const card = aimedAt(button)?.closest(".card");
  if (!card) return;
  const isFolded = !card.matches(".folded");
  folds.set(card.dataset.key, isFolded);
  fold(card, isFolded);
  if (!isFolded && one(".waiting", card)) await inTurn(() => fill([card]));
  if (!button || isFolded) select(stops().find((each) => each.closest(`#${card.id}`)));
}

// `cards` are those that are shown in some other way, for which the card must have a button.
function toggleAmong(cards, action, button) {
  const card = (button ?? aimedAt())?.closest(".card");
  if (!card || !one(`[data-do="${action}"]`, card)) return;
  if (!cards.delete(card.dataset.key)) cards.add(card.dataset.key);
  inTurn(() => fill([card]));
}

function toggleSplit() {
  const isSplit = !new URLSearchParams(location.search).has("split");
  setParameters({ split: isSplit ? 1 : null });
  inTurn(() => redraw({ isNew: true }));
}

function moveInHistory(by, selector) {
  const links = all(selector);
  const here = all("#history [aria-current]").at(-1);
  const at = links.includes(here) ? links.indexOf(here) : links.indexOf(one("#history .open > .entry"));
  links[at + by]?.click();
}

function leave() {
  const form = document.activeElement.closest(".draft");
  if (form && !one("textarea", form).value.trim()) closeDraft(form);
  else if (document.activeElement.matches("input, textarea")) (form?.closest(".hunk") ?? one("#main")).focus({ preventScroll: true });
  else one("#toast").replaceChildren();
}

// Each is given the button that was pressed, or nothing for a key.
const ACTIONS = {
  "next": () => move(1),
  "previous": () => move(-1),
  "next-file": () => move(1, true),
  "previous-file": () => move(-1, true),
  "next-line": () => moveCursor(1),
  "previous-line": () => moveCursor(-1),
  "keep": (button) => decide("keep", button),
  "reject": (button) => decide("reject", button),
  "keep-file": (button) => decide("keep", button, true),
  "reject-file": (button) => decide("reject", button, true),
  "keep-all": (button) => (one('[data-do="dismiss"]') ? ACTIONS.dismiss() : decideAll("keep", button)),
  "reject-all": (button) => decideAll("reject", button),
  "dismiss": () => act({ action: "dismiss" }),
  "comment": comment,
  "send": (button) => sendDraft(button.closest(".draft"), false),
  "send-and-reject": (button) => sendDraft(button.closest(".draft"), true),
  "discard": (button) => closeDraft(button.closest(".draft")),
  "undo": () => goBack("undo"),
  "rewind": () => goBack("rewind"),
  "back": takeBack,
  "fold": toggleFold,
  "reveal": (button) => toggleAmong(revealed, "reveal", button),
  "widen": (button) => toggleAmong(widened, "widen", button),
  "split": toggleSplit,
  "older": () => moveInHistory(1, "#history .entry"),
  "newer": () => moveInHistory(-1, "#history .entry"),
  "next-step": () => moveInHistory(1, "#history .open a"),
  "previous-step": () => moveInHistory(-1, "#history .open a"),
  "tab": () => one(".tabs a:not([aria-current])")?.click(),
  "home": () => one(".homes a").click(),
  "search": () => one("#search").select(),
  "escape": leave,
  "help": () => showDialog(one("#help")),
};

addEventListener("click", (event) => {
  const { target } = event;
  const [button, link, more] = ["[data-do]", "a[data-go]", "[data-more]"].map((each) => target.closest(each));
  if (button) {
    ACTIONS[button.dataset.do](button);
  } else if (link && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
    event.preventDefault();
    go(link.href);
  } else if (target.matches('a[href^="#"]')) {
    event.preventDefault();
    one(target.hash).scrollIntoView();
    if (target.hash === "#main") one("#main").focus();
    else select(stops().find((each) => each.closest(target.hash)), false);
  } else if (more) {
    setParameters({ [more.dataset.more]: more.dataset.to });
    inTurn(redraw);
  } else if (target.matches(".number") && one('[data-do="comment"]', target.closest(".hunk"))) {
    const cells = [...target.parentNode.cells];
    openDraft(target.closest(".hunk"), cells.slice(target.cellIndex).find((cell) => cell.matches(".code")));
  } else if (target.closest(".hunk") && !target.closest(".draft")) {
    select(target.closest(".hunk"), false);
  }
});

let searchTimer;
one("#search").addEventListener("input", ({ target }) => {
  setParameters({ q: target.value || null });
  clearTimeout(searchTimer);
  searchTimer = setTimeout(() => inTurn(redraw), 120);
});
