// Keeping the page as the server has it, while what the person is looking at or typing stays where it is.
"use strict";

const ROW_HEIGHT = 20;
const folds = new Map(); // by a card's key: what the person has chosen
const revealed = new Set();
const widened = new Set();
let pulse = one("#summary").dataset.pulse;
let queue = Promise.resolve();

// One piece of work at a time, so that an older answer never replaces a newer one.
function inTurn(work) {
  queue = queue.then(work).catch(report);
  return queue;
}

const nameOf = (node) => (node.matches(".hunk") ? `[data-hunk="${node.dataset.hunk}"].hunk` : `#${node.id}`);

// What is at the top of the window stays there. If that itself goes, what follows takes its place.
// A change that the person has not asked for must not move another button under the pointer either.
function keepingThePlace(change, isUnasked = false) {
  const edge = one("#top").offsetHeight;
  const places = all(".card, .hunk").map((node) => [nameOf(node), node.getBoundingClientRect()]);
  const above = scrollY > 0 && one("#summary").getBoundingClientRect().bottom < edge;
  const pointedAt = isUnasked ? all(".card:hover, .hunk:hover").reverse() : [];
  const anchors = [
    ...pointedAt.map((node) => [nameOf(node), node.getBoundingClientRect()]),
    ...places.filter(([, box]) => above && box.height && box.top <= edge + 60).reverse(),
  ];
  const focused = document.activeElement;
  const typed = focused.matches("textarea") && [focused.selectionStart, focused.selectionEnd];
  const [position, current] = [scrollY, one(".hunk.current")?.dataset.hunk];
  change();
  placeComments();
  const [name, box] = anchors.find(([name]) => one(name)) ?? [];
  scrollTo(scrollX, name ? scrollY + one(name).getBoundingClientRect().top - box.top : position);
  if (current && !one(".current")) one(`.hunk[data-hunk="${current}"]`)?.classList.add("current");
  const again = focused.isConnected ? focused : one(`[data-name="${focused.dataset.name}"]`) || one(".current");
  if (again && again !== document.activeElement) again.focus({ preventScroll: true });
  if (typed) focused.setSelectionRange(...typed);
}

function fold(card, isFolded) {
  card.classList.toggle("folded", isFolded);
  one(".fold", card).setAttribute("aria-expanded", !isFolded);
}

// A card gets its body when it comes near the window.
const nearing = new IntersectionObserver(
  (seen) => seen.some((each) => each.isIntersecting) && inTurn(() => fill(waitingNearby())),
  { rootMargin: "1500px" },
);

function isNearby(card) {
  const box = card.getBoundingClientRect();
  return !card.matches(".folded") && box.bottom > -1500 && box.top < innerHeight + 1500;
}

const waitingNearby = () => all(".card:has(.waiting)").filter(isNearby);

function prepare(card) {
  if (folds.has(card.dataset.key)) fold(card, folds.get(card.dataset.key));
  const waiting = one(".waiting", card);
  if (waiting) {
    waiting.style.height = `${card.dataset.rows * ROW_HEIGHT}px`;
    nearing.observe(waiting);
  }
  return card;
}

async function withBodies(keys) {
  const found = new Map();
  const options = (key) => [revealed.has(key) && "reveal", widened.has(key) && "wide"].filter(Boolean).join();
  for (const wanted of new Set(keys.map(options))) {
    const its = keys.filter((key) => options(key) === wanted).map((key) => ["key", key]);
    const markup = await askForMarkup("/files", [...its, ...wanted.split(",").filter(Boolean).map((name) => [name, 1])]);
    for (const card of all(".card", markup)) found.set(card.dataset.key, card);
  }
  return found;
}

async function fill(cards) {
  if (!cards.length) return;
  const found = await withBodies(cards.map((card) => card.dataset.key));
  keepingThePlace(() => found.forEach((card, key) => one(`#file-${key}`)?.replaceWith(prepare(card))));
}

// With `isNew`, no card is as it was. The person has gone elsewhere, or to the other layout.
async function redraw({ isNew = false, isUnasked = false } = {}) {
  const markup = await askForMarkup("/view");
  const shown = new Map(all(".card").map((card) => [card.dataset.key, card]));
  const wanted = all(".card", markup);
  const isSame = (card) => !isNew && shown.get(card.dataset.key)?.dataset.revision === card.dataset.revision;
  const isSeen = (card, number) => {
    const before = shown.get(card.dataset.key);
    return before ? isNearby(before) : number < 4 && !card.matches(".folded");
  };
  const filled = await withBodies(wanted.filter((c, n) => !isSame(c) && isSeen(c, n)).map((c) => c.dataset.key));
  keepingThePlace(() => {
    for (const { id } of all("#summary details[open]")) one(`#${id}`, markup)?.setAttribute("open", "");
    for (const id of ["where", "back", "history", "summary", "more"]) {
      const [old, fresh] = [one(`#${id}`), one(`#${id}`, markup)];
      if (!old.isEqualNode(fresh)) old.replaceWith(fresh);
    }
    arrange(wanted.map((card) => (isSame(card) ? shown.get(card.dataset.key) : successor(card, filled, shown))));
  }, isUnasked);
  pulse = one("#summary").dataset.pulse;
  showState();
}

// A card that is far off takes the height of the one that it replaces, so that nothing moves.
function successor(card, filled, shown) {
  const next = prepare(filled.get(card.dataset.key) ?? card);
  const before = shown.get(card.dataset.key);
  if (before && one(".waiting", next) && !before.matches(".folded")) {
    one(".waiting", next).style.height = `${one(".body", before).offsetHeight}px`;
  }
  return next;
}

// Cards that stay are not moved, which would lose a selection in them.
function arrange(cards) {
  const [list, staying] = [one("#cards"), new Set(cards)];
  for (const card of [...list.children]) if (!staying.has(card)) card.remove();
  cards.forEach((card, number) => list.children[number] !== card && list.insertBefore(card, list.children[number]));
}

function showState() {
  const pending = Number(one("#summary").dataset.pending);
  document.title = `${pending ? `(${pending}) ` : ""}Review · git-guard`;
  one('[data-do="split"]').textContent = new URLSearchParams(location.search).has("split") ? "Unified view" : "Split view";
  showTrouble("");
}

// A value of null takes the parameter out of the address.
function setParameters(changes) {
  const address = new URL(location);
  for (const [name, value] of Object.entries(changes)) {
    if (value === null) address.searchParams.delete(name);
    else address.searchParams.set(name, value);
  }
  history.replaceState(null, "", address);
}

function go(href) {
  return inTurn(async () => {
    const [from, to] = [new URL(location), new URL(href)];
    for (const name of ["q", "entries", "split"]) {
      if (from.searchParams.has(name)) to.searchParams.set(name, from.searchParams.get(name));
    }
    history.replaceState({ position: scrollY }, "");
    history.pushState(null, "", to);
    await arrive().catch((error) => {
      history.replaceState(null, "", from); // the page still shows that
      throw error;
    });
  });
}

async function arrive() {
  revealed.clear();
  await redraw({ isNew: true });
  scrollTo(0, history.state?.position ?? 0);
  one("#toast .bad")?.remove();
  one(".current")?.classList.remove("current");
  one("#side [aria-current]")?.scrollIntoView({ block: "nearest" });
}

async function beat() {
  try {
    const now = await (await ask("/pulse")).json();
    if (now !== pulse || !one("#trouble").hidden) await inTurn(() => redraw({ isUnasked: true }).catch((e) => showTrouble(e.message)));
  } catch (error) {
    showTrouble(error.message);
  }
}

async function follow() {
  for (let idle = 0; ; idle++) {
    await new Promise((resolve) => setTimeout(resolve, 1000));
    // A tab that is out of sight asks only now and then, which keeps the server from ending.
    if (!document.hidden || idle >= 10) {
      idle = 0;
      await beat();
    }
  }
}

addEventListener("popstate", () => location.hash || inTurn(arrive));
addEventListener("DOMContentLoaded", () => {
  all(".card").forEach(prepare);
  placeComments();
  showState();
  follow();
});
