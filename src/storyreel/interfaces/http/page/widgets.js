// Small pieces that many views use.
import { act, h } from "./view.js";
import { sentence } from "./words.js";

export const blank = (heading, ...rest) => h("div.blank", h("h2", heading), rest);

export const failure = ({ error, retry }) =>
  h(
    "div.blank.failure",
    { role: "alert" },
    h("h2", "That did not work"),
    h("p", sentence(error.message)),
    retry && h("button", { onclick: retry }, "Try again"),
  );

export const placeholders = (count) =>
  Array.from({ length: count }, () => h("li.card.waiting", { "aria-hidden": true }, h("div.frame"), h("p"), h("p")));

export const notices = (texts) => texts.map((text) => h("p.notice", text));

export const tool = (text, label, onclick, more) =>
  h("button", { type: "button", "aria-label": label, title: label, onclick, ...more }, text);

// After the first click of two, another item may lie under the pointer.
export const firstClickOnly = (action) => (event) => event.detail <= 1 && action(event);

export const submitting = (action) => (event) => {
  event.preventDefault();
  return action(event.target.elements);
};

let dragged = null;

// Props for an item of a list that can be put in another order. `onto(item)` is told what was dropped on this one.
export const draggable = (item, onto) => ({
  draggable: "true",
  ondragstart: (event) => {
    dragged = item;
    event.dataTransfer.setData("application/x-storyreel", ""); // Firefox drags nothing that has no data.
  },
  ondragend: () => (dragged = null),
  ondragover: (event) => dragged && event.preventDefault(),
  ondrop: (event) => {
    event.preventDefault();
    return dragged && onto(dragged);
  },
});

// Keys such as "i" or "ctrl+shift+z", which work unless the user is typing or in a dialog. Cmd counts as Ctrl.
export function shortcuts(actions, signal) {
  addEventListener(
    "keydown",
    (event) => {
      const held = [
        (event.ctrlKey || event.metaKey) && "ctrl",
        event.altKey && "alt",
        event.shiftKey && /^\p{L}$/u.test(event.key) && "shift",
      ];
      const action = actions[[...held.filter(Boolean), event.key?.toLowerCase()].join("+")];
      if (!action || event.target.closest?.("input:not([type=range]), textarea, select, dialog")) return;
      event.preventDefault();
      act(action);
    },
    { signal },
  );
}
