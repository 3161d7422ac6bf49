// Draws the images and their groups. An image keeps its element, so it never loads twice.

import { element } from "../base/base.js";
import { byId } from "../common/person.js";

const tiles = new Map();

function tile(image, selectable) {
  if (!tiles.has(image)) {
    const looks = { class: "tile", loading: "lazy", src: `images/${image}`, alt: "An image" };
    tiles.set(image, element("img", { ...looks, role: "button", "data-image": image }));
  }
  const made = tiles.get(image);
  made.tabIndex = selectable ? 0 : -1;
  return made;
}

/** The groups as merged so far: each is a list of the locked groups' numbers. */
export function clustersOf({ groups, merges }) {
  let clusters = groups.map((_, number) => [number]);
  for (const merge of merges) {
    const joined = clusters.filter((cluster) => cluster.some((number) => merge.groups.includes(number)));
    clusters = clusters.flatMap((cluster) => (cluster === joined[0] ? [joined.flat()] : joined.includes(cluster) ? [] : [cluster]));
  }
  return clusters;
}

export function looseImages({ shown, groups }) {
  const placed = new Set(groups.flat());
  return shown.filter((image) => !placed.has(image));
}

export function drawBoard(record, { opened, whole }) {
  const grouping = record.stage === "grouping";
  const clusters = clustersOf(record);
  // With many groups each shows only a sample, so that they still fit on about one screen.
  const room = clusters.length > 24 ? 4 : clusters.length > 10 ? 7 : 14;

  const cards = clusters.map((cluster) => {
    const [number] = cluster;
    const parts = cluster.map((part) => record.groups[part]);
    // Taken in turns from a merged group's parts, so that a sample shows them all.
    const members = parts.flatMap((part) => part.map((image, place) => [place, image])).sort(([a], [b]) => a - b);
    const most = room * Math.min(parts.length, 3);
    const foldable = !whole && members.length > most;
    const folded = foldable && !opened.has(number);
    const shown = members.slice(0, folded ? most - 1 : Infinity).map(([, image]) => tile(image, grouping));
    const more = { class: "more", "aria-expanded": String(!folded) };
    if (foldable) shown.push(element("button", more, folded ? `+${members.length - shown.length}` : "Less"));
    const alone = members.length === 1;
    const label = alone ? "Alone" : `${members.length} images${parts.length > 1 ? ` from ${parts.length} groups` : ""}`;
    return element(
      "div",
      { class: alone ? "group alone" : "group", "data-group": number },
      element("button", { class: "label" }, label),
      element("div", { class: "tiles" }, ...shown),
    );
  });
  byId("groups").replaceChildren(...cards);
  byId("loose").replaceChildren(...looseImages(record).map((image) => tile(image, true)));
}

export function markSelection({ images, groups }) {
  for (const [image, made] of tiles) made.setAttribute("aria-pressed", images.has(image));
  for (const card of document.querySelectorAll(".merging .group")) {
    card.firstChild.setAttribute("aria-pressed", groups.has(Number(card.dataset.group)));
  }
}
