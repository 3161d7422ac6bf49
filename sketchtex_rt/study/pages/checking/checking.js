// The judge's page: one sketch at a time, beside its image.

import { element, request } from "../base/base.js";
import { byId, complain, signIn } from "../common/person.js";

const { name, work } = await signIn(({ answers }) => answers.some((answer) => answer !== null));
const { sketches, answers } = work;
let place;
let ready = false;

const pairAt = (number) => [
  element("img", { src: `images/${number}?large=true`, alt: "The image" }),
  element("img", { src: `sketches/${number}?large=true`, alt: "The sketch" }),
];
const unanswered = (from) => (answers.includes(null, from) ? answers.indexOf(null, from) : sketches.length);

async function show(number) {
  const done = number === sketches.length;
  const pair = done ? [] : pairAt(number);
  // No answer counts before both pictures can be seen.
  ready = false;
  await Promise.allSettled(pair.map((picture) => picture.decode()));
  [place, ready] = [number, true];
  byId("pair").replaceChildren(...pair);
  byId("work").hidden = false;
  byId("thanks").hidden = !done;
  byId("pair").hidden = byId("answers").hidden = done;
  byId("progress").textContent = done ? "" : `${place + 1} of ${sketches.length}`;
  byId("back").disabled = place === 0;
  byId("yes").setAttribute("aria-pressed", answers[place] === true);
  byId("no").setAttribute("aria-pressed", answers[place] === false);
  if (place + 1 < sketches.length) pairAt(place + 1); // so that it is ready in time
}

async function answer(agrees) {
  if (!ready || place === sketches.length) return;
  ready = false;
  try {
    await request("answer", { json: { name, sketch: sketches[place], agrees } });
    answers[place] = agrees;
    await show(unanswered(0));
  } catch (error) {
    ready = true;
    complain(`Not saved. ${error.message}`);
  }
}

byId("yes").onclick = () => answer(true);
byId("no").onclick = () => answer(false);
byId("back").onclick = () => ready && show(place - 1);
addEventListener("keydown", ({ key, repeat, ctrlKey, metaKey }) => {
  const button = { y: "yes", n: "no", arrowleft: "back" }[key.toLowerCase()];
  if (button && !repeat && !ctrlKey && !metaKey) byId(button).click();
});

show(unanswered(0));
