// What lies over the page: dialogs, and a short message.
import { act, h, part, redraw } from "./view.js";
import { sentence } from "./words.js";

const TOAST_MILLISECONDS = 6000;

let dialogs = [];
let opened = 0;
let message = null;

// `create(close, signal)` gives the function that draws the dialog's contents. One that `stays` cannot be dismissed.
export function openDialog(selector, label, create, { stays = false } = {}) {
  function close() {
    dialogs = dialogs.filter((each) => each !== dialog);
    redraw();
  }

  const view = part((signal) => {
    const contents = create(close, signal);
    const opener = document.activeElement;
    const onclose = ({ target }) => (stays && target.isConnected ? target.showModal() : close());
    signal.addEventListener("abort", () => queueMicrotask(() => opener?.focus({ preventScroll: true })));
    return () => h(selector, { "aria-label": label, mounted: (element) => element.showModal(), onclose }, contents());
  });
  const dialog = { stays, view: view({ key: opened++ }) };
  dialogs.push(dialog);
  redraw();
}

export const closeDialogs = () => (dialogs = dialogs.filter((dialog) => dialog.stays));

// `extra` is a link or a button to show after the text.
export function toast(text, extra) {
  clearTimeout(message?.timer);
  message = { text: sentence(text), extra, timer: setTimeout(() => act(() => (message = null)), TOAST_MILLISECONDS) };
  redraw();
}

export const overlays = () => [
  dialogs.map((dialog) => dialog.view),
  h("p.toast", { role: "status" }, message?.text, message?.extra),
];
