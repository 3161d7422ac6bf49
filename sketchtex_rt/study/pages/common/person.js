// Who is at the page, and how it speaks to them.

import { element, request } from "../base/base.js";

export const byId = (id) => document.getElementById(id);

const problem = element("p", { id: "problem", role: "alert", hidden: true });
document.body.append(problem);
let fading;

/** An empty text takes the message away. */
export function complain(text, seconds = 6) {
  problem.textContent = text;
  problem.hidden = !text;
  clearTimeout(fading);
  fading = setTimeout(() => (problem.hidden = true), 1000 * seconds);
}

export function ask(text, yes, no) {
  const buttons = [element("button", {}, no), element("button", { class: "primary", value: "yes" }, yes)];
  const form = element("form", { method: "dialog" }, element("p", {}, text), element("div", {}, ...buttons));
  const dialog = element("dialog", { id: "question" }, form);
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    };
  });
}

/** Resolves to a name and the work stored under it. The tab keeps the name through a reload. */
export function signIn(hasBegun) {
  const form = byId("welcome");
  return new Promise((resolve) => {
    async function enter(name, known) {
      try {
        const work = await (await request("open", { json: { name } })).json();
        const question = `There is already work under the name “${name}”. Is it yours?`;
        if (!known && hasBegun(work) && !(await ask(question, "Yes, continue", "No, choose another name"))) return;
        sessionStorage.setItem(document.title, name);
        form.hidden = true;
        resolve({ name, work });
      } catch (error) {
        form.hidden = false;
        complain(error.message);
      }
    }
    form.onsubmit = (event) => {
      event.preventDefault();
      enter(form.elements.name.value.trim(), false);
    };
    const known = sessionStorage.getItem(document.title);
    if (known) return enter(known, true);
    form.hidden = false;
    form.elements.name.focus();
  });
}

for (const button of document.querySelectorAll(".leave")) {
  button.onclick = () => {
    sessionStorage.removeItem(document.title);
    location.reload();
  };
}
