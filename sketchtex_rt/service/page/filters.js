// The colour, the folder and the angle.

import { element, request } from "../base/base.js";
import { byId } from "./parts.js";

const COLOURS = {
  Any: "", Black: "#1b1b1b", Grey: "#8e8e8e", White: "#f4f2ec", Brown: "#84532d", Red: "#cc2a27",
  Orange: "#ec8022", Yellow: "#ecc934", Green: "#4a9143", Blue: "#2c62bd", Purple: "#78459f", Pink: "#ec8fb5",
};

export class Filters {
  colour = null;
  #version = null;

  constructor(onChange) {
    const own = byId("own-colour");
    const choose = (name, colour, isOwn) => {
      this.colour = colour || null;
      byId("colour-name").textContent = name;
      own.parentElement.classList.toggle("chosen", isOwn);
      own.parentElement.style.setProperty("--swatch", isOwn ? colour : "");
      if (isOwn) for (const swatch of swatches) swatch.checked = false;
      onChange();
    };
    const swatches = Object.entries(COLOURS).map(([name, value]) => {
      const attributes = { type: "radio", name: "colour", class: "swatch", value, checked: !value, title: name, "aria-label": name };
      const swatch = element("input", { ...attributes, onchange: () => choose(name, value, false) });
      swatch.style.setProperty("--swatch", value);
      return swatch;
    });
    byId("swatches").prepend(...swatches);
    byId("colour-name").textContent = "Any";
    own.onclick = own.onchange = () => choose(own.value, own.value, true);
    byId("folder").onchange = byId("any-angle").onchange = onChange;
  }

  get folder() { return byId("folder").value || null; }
  get anyAngle() { return byId("any-angle").checked; }

  async listFolders(version) {
    const menu = byId("folder");
    // Replacing the options would close the menu under the user's hand.
    if (version === this.#version || (this.#version && document.activeElement === menu)) return;
    const { folders } = await (await request("v1/folders")).json(), chosen = menu.value;
    this.#version = version;
    menu.length = 1;
    for (const { path, images } of folders) menu.add(new Option(`${path}  (${images.toLocaleString("en")})`, path, false, path === chosen));
    menu.disabled = !folders.length;
    if (menu.value !== chosen) menu.onchange();
  }
}
