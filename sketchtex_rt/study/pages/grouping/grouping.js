// The observer's page: free grouping, set by set; then merging.

import { element } from "../base/base.js";
import { ask, byId, complain, signIn } from "../common/person.js";
import { clustersOf, drawBoard, looseImages, markSelection } from "./board.js";
import { Saver } from "./saving.js";

const { name, work } = await signIn((stored) => stored.revision > 0);
let record = work;
let history = [];
const view = { images: new Set(), groups: new Set(), opened: new Set(), whole: false };
const saver = new Saver(name, record.revision, (stored, refused) => {
  if (refused || stored.dealt !== record.dealt) history = [];
  record = stored;
  for (const chosen of [view.images, view.groups, view.opened]) chosen.clear();
  draw();
});

const count = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;
const toggle = (chosen, key) => chosen.delete(key) || chosen.add(key);
const imageAt = (target) => target.dataset?.image && Number(target.dataset.image);
const groupAt = (target) => target.closest?.(".group") && Number(target.closest(".group").dataset.group);

function say(texts) {
  for (const [id, text] of Object.entries(texts)) byId(id).textContent = text;
}

function drawGrouping() {
  const loose = looseImages(record).length;
  const alone = record.groups.filter((group) => group.length === 1).length;
  const last = record.dealt === record.sets;
  const pending = loose ? `${count(loose, "image")} to sort` : "All sorted";
  const lonely = last ? `; ${count(alone, "image")} alone, and every group needs two or more` : "";
  say({
    heading: `Group: set ${record.dealt} of ${record.sets}`,
    hint: view.images.size
      ? `${view.images.size} selected. Click a group to put them there, or start a new one.`
      : "Click images that look alike, then a group; or drag them. Double-click enlarges.",
    progress: `${pending}; ${count(record.groups.length, "group")}${alone ? lonely : ""}`,
    "all-placed": last ? "That was the last set. Look over your groups, then lock them." : "This set is sorted.",
    next: last ? "Lock the groups" : "Next set",
  });
  byId("next").disabled = loose > 0 || (last && alone > 0);
  byId("undo").disabled = !history.length;
  byId("new-group").disabled = !view.images.size;
  byId("put-back").disabled = !record.groups.flat().some((image) => view.images.has(image));
}

function drawMerging() {
  say({
    heading: "Merge",
    hint: "Click the groups that look most alike, and merge them. Go on until none do.",
    progress: `${count(clustersOf(record).length, "group")}; ${count(record.merges.length, "merge")}`,
    next: "Finish",
  });
  byId("next").disabled = false;
  byId("undo").disabled = !record.merges.length;
}

/** All but the board itself, which a change of selection leaves where it is. */
function drawState() {
  const grouping = record.stage === "grouping";
  byId("thanks").hidden = record.stage !== "finished";
  byId("work").hidden = record.stage === "finished";
  byId("work").className = !grouping ? "merging" : view.images.size ? "choosing" : "";
  for (const id of ["table", "new-group", "put-back"]) byId(id).hidden = !grouping;
  byId("confidence").hidden = view.groups.size < 2;
  byId("next").hidden = view.groups.size >= 2;
  byId("whole").setAttribute("aria-pressed", view.whole);
  (grouping ? drawGrouping : drawMerging)();
  markSelection(view);
}

function draw() {
  const focused = document.activeElement;
  const focusedGroup = groupAt(focused);
  drawBoard(record, view);
  drawState();
  const successor = document.querySelector(`[data-group="${focusedGroup}"] .${focused.classList[0]}`);
  (focused.isConnected ? focused : successor)?.focus({ preventScroll: true });
}

function step(action, more) {
  if (!saver.busy) saver.send({ action, ...more });
}

function arrange(groups) {
  if (groups.length !== record.groups.length) view.opened.clear();
  record = { ...record, groups };
  view.images.clear();
  step("arrange", { groups });
  draw();
}

/** Moves the selection to a group by its number, to a "new" one, or back to the "table". */
function move(place) {
  if (!view.images.size || saver.busy) return;
  const groups = record.groups.map((group) => group.filter((image) => !view.images.has(image)));
  if (place === "new") groups.push([...view.images]);
  else if (place !== "table") groups[place].push(...view.images);
  history.push(record.groups);
  arrange(groups.filter((group) => group.length));
  if (place === "new") byId("groups").lastChild.scrollIntoView({ block: "center" });
}

function undo() {
  if (record.stage === "merging" && record.merges.length) step("unmerge");
  else if (record.stage === "grouping" && history.length && !saver.busy) arrange(history.pop());
}

byId("panes").onclick = ({ target }) => {
  const [image, group] = [imageAt(target), groupAt(target)];
  if (image != null) toggle(view.images, image);
  else if (group == null) return;
  else if (target.matches(".more")) {
    toggle(view.opened, group);
    return draw();
  } else if (record.stage === "merging") toggle(view.groups, group);
  else if (view.images.size) return move(group);
  else for (const member of record.groups[group]) view.images.add(member);
  drawState();
};

byId("panes").ondblclick = ({ target }) => {
  if (imageAt(target) == null) return;
  byId("zoom").querySelector("img").src = `images/${imageAt(target)}?large=true`;
  byId("zoom").showModal();
};

const dropPlace = ({ target }) => target.closest(".group, #table") ?? byId("new-group");
const unmark = () => document.querySelector(".target")?.classList.remove("target");
let dragging = false;

byId("panes").ondragstart = ({ target }) => {
  dragging = true;
  if (!view.images.has(imageAt(target))) view.images = new Set([imageAt(target)]);
};
byId("panes").ondragover = (event) => {
  if (!dragging) return;
  event.preventDefault();
  unmark();
  dropPlace(event).classList.add("target");
};
byId("panes").ondrop = (event) => {
  event.preventDefault();
  const place = dropPlace(event);
  stopDragging();
  move(groupAt(place) ?? (place.id === "table" ? "table" : "new"));
};
byId("panes").ondragend = () => {
  stopDragging();
  drawState();
};

function stopDragging() {
  dragging = false;
  unmark();
}

byId("next").onclick = async () => {
  if (record.stage === "merging") {
    if (await ask("Do no more of the groups look alike? Finishing is final.", "Finish", "Keep merging")) step("finish");
  } else if (record.dealt < record.sets) step("deal");
  else if (await ask("Once locked, images cannot move between groups.", "Lock", "Not yet")) step("lock");
};

for (let percent = 10; percent <= 100; percent += 10) {
  const onclick = () => step("merge", { merge: { groups: [...view.groups], confidence: percent / 100 } });
  byId("confidence").append(element("button", { onclick }, `${percent}%`));
}

byId("undo").onclick = undo;
byId("new-group").onclick = () => move("new");
byId("put-back").onclick = () => move("table");
byId("whole").onclick = () => {
  view.whole = !view.whole;
  draw();
};
byId("size").value = parseInt(getComputedStyle(document.documentElement).getPropertyValue("--tile"));
byId("size").oninput = ({ target }) => document.documentElement.style.setProperty("--tile", `${target.value}px`);

addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  const command = event.ctrlKey || event.metaKey;
  if (document.querySelector("dialog[open]")) return;
  if (command && key === "z") undo();
  else if (!command && key === "g") move("new");
  else if ((key === " " || key === "enter") && imageAt(event.target) != null) event.target.click();
  else if (key === "escape") {
    view.images.clear();
    view.groups.clear();
    complain("");
    drawState();
  } else return;
  event.preventDefault();
});

draw();
