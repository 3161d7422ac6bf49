// Joins the parts of the page.

import { element } from "../base/base.js";
import { Filters } from "./filters.js";
import { Pad } from "./pad.js";
import { byId, counted, icon, isPlainKey, markPressed, nameOf, thumbnailUrl, toast } from "./parts.js";
import { Cropper } from "./photo.js";
import { hitsPage, libraryPage, searchFor, sourceOf } from "./query.js";
import { Results } from "./results.js";
import { followStatus } from "./status.js";
import { Viewer } from "./viewer.js";
import { Work } from "./work.js";

let status = null, shownVersion = null, shown = {}, restUntil = 0;
const toolButtons = document.querySelectorAll("[data-tool]");

const work = new Work((before) => {
  showWork();
  if (sourceOf(before) !== sourceOf(work.now) || before.examples !== work.now.examples) search();
});
const filters = new Filters(() => {
  pad.colour = filters.colour;
  pad.draw();
  search();
});
const pad = new Pad(work);
const cropper = new Cropper(work);
const results = new Results(work, { open: (item) => viewer.open(item), fail: (error) => toast(error.message) });
const viewer = new Viewer(work, results, cropper, () => ({ layers: status.layers, ...shown }));

function setText(id, text) {
  Object.assign(byId(id), { textContent: text ?? "", hidden: !text });
}

async function search() {
  if (!status) return;
  shownVersion = status.version;
  const started = performance.now(), wanted = searchFor(work.now, filters);
  const { folder } = filters, { examples } = work.now;
  let total = 0, milliseconds = 0;
  const fetchPage = async (offset, count, signal) => {
    if (!status.images) return [];
    if (await wanted) {
      const hits = await hitsPage(await wanted, offset, count, signal);
      milliseconds ||= Math.round(performance.now() - started);
      return hits;
    }
    const page = await libraryPage(folder, offset, count, signal);
    total = folder ? page.total : status.images;
    return page.images;
  };
  try {
    if (!(await results.show(fetchPage))) return;
    const asked = await wanted;
    shown = { asked, examples };
    const place = folder ? `in ${folder}` : `among ${counted(status.images, "image")}`;
    byId("heading").textContent = asked ? "Matches" : folder ?? "Library";
    byId("count").textContent = asked && status.images ? `${place} · ${milliseconds} ms` : counted(total, "image");
    const empty = status.indexing ? "The first images are on their way. Start drawing." : "There are no images here yet. They appear as they are added.";
    const why = status.images ? "Nothing is left to show." : empty;
    setText("nothing", !results.items.length && !status.problem && why);
  } catch (error) {
    byId("count").textContent = "";
    setText("nothing", error.message);
    if (error.status === 0 || error.status === 503) shownVersion = null; // Try again with the next status.
  }
}

function exampleTile(example) {
  const title = `${example.sign > 0 ? "More" : "Less"} like ${nameOf(example)}. Press to remove.`;
  const attributes = { class: example.sign > 0 ? "more" : "less", title, "aria-label": title };
  return element("li", {}, element("button", { ...attributes, onclick: () => work.steer(example, example.sign) },
    element("img", { src: thumbnailUrl(example), alt: "" }), icon(example.sign > 0 ? "plus" : "minus"), icon("close")));
}

function showWork() {
  const { tool, examples } = work.now;
  byId("pad").dataset.using = tool;
  markPressed(toolButtons, (button) => button.dataset.tool === tool);
  byId("undo").disabled = !work.canUndo;
  byId("redo").disabled = !work.canRedo;
  byId("clear").disabled = work.isEmpty;
  byId("examples").replaceChildren(...examples.map(exampleTile));
  pad.reset();
  cropper.draw();
}

function chooseTool(tool) {
  if (tool === "photo" && !work.now.photo) cropper.pick();
  else work.choose(tool);
}

const SHORTCUTS = {
  p: () => chooseTool("pen"),
  e: () => chooseTool("eraser"),
  i: () => chooseTool("photo"),
  d: () => byId(work.now.tool === "photo" ? "crop" : "canvas").focus(),
  r: () => results.focus(),
  delete: () => work.clear(),
  backspace: () => work.clear(),
  "?": () => byId("keys").showModal(),
};

addEventListener("keydown", (event) => {
  if (document.querySelector("dialog[open]")) return;
  const key = event.key.toLowerCase();
  if ((event.ctrlKey || event.metaKey) && (key === "z" || key === "y")) key === "y" || event.shiftKey ? work.redo() : work.undo();
  else if (isPlainKey(event) && SHORTCUTS[key] && event.target.tagName !== "SELECT") SHORTCUTS[key]();
  else return;
  event.preventDefault();
});
for (const button of toolButtons) button.onclick = () => chooseTool(button.dataset.tool);
for (const action of ["undo", "redo", "clear"]) byId(action).onclick = () => work[action]();
for (const dialog of document.querySelectorAll("dialog")) dialog.onclick = (event) => event.target === dialog && dialog.close();
byId("show-keys").onclick = SHORTCUTS["?"];
byId("to-pad").onclick = () => scrollTo(0, 0);
new IntersectionObserver(([seen]) => (byId("to-pad").hidden = seen.isIntersecting)).observe(byId("pad"));

const root = document.documentElement.style, systemIsDark = matchMedia("(prefers-color-scheme: dark)");
root.colorScheme = localStorage.scheme ?? "";
byId("theme").onclick = () => {
  localStorage.scheme = root.colorScheme = root.colorScheme ? "" : systemIsDark.matches ? "light" : "dark";
  pad.draw();
};
byId("zoom").oninput = ({ target }) => root.setProperty("--tile", `${(localStorage.tile = target.value)}px`);
if (localStorage.tile) root.setProperty("--tile", `${(byId("zoom").value = localStorage.tile)}px`);

showWork();
followStatus(
  async (latest) => {
    status = latest;
    setText("problem", status.problem);
    // New images join the grid only when that moves nothing from under the user.
    const inUse = viewer.isOpen || scrollY > byId("results").offsetTop, started = performance.now();
    if (started < restUntil) return;
    await Promise.all([status.version !== shownVersion && !inUse && search(), filters.listFolders(status.version)]);
    // Listing a large library after each of its commits would starve its other work.
    restUntil = started + 8 * (performance.now() - started);
  },
  (error) => setText("problem", error.message),
);
