// Draws the page from its state. A view describes what should be there, and only the differences reach the document,
// so focus, selection and playback go on. Strings always become text nodes: nothing from an archive can be markup.

const PROPERTIES = new Set(["value", "checked", "open", "muted"]);
const NOT_ATTRIBUTES = new Set(["key", "mounted", "drawn"]);

let drawPage = () => {};
let onFault = () => {};
let isDue = false;
let hooks = [];
let partsDrawn = 0;

class Description {
  constructor(type, fields) {
    Object.assign(this, { type, key: fields.props?.key }, fields);
  }
}

// An element, with props if it needs any, and then its children. Every on… handler is followed by a drawing, and
// `drawn(element)` runs after each. `mounted(element, signal)` runs once, and its signal aborts when the element goes.
export function h(selector, ...rest) {
  const props = rest[0]?.constructor === Object ? rest.shift() : {};
  return new Description(selector, { props, children: rest });
}

// A view with state of its own: `create(signal)` runs once, and gives the function that draws it from its props.
export const part = (create) => (props) => new Description(create, { props });

// `make` runs again only when one of the `inputs` is another, or if it holds a part, whose state may have changed.
export const memo = (inputs, make, key) => new Description(memo, { inputs, make, key });

export function redraw() {
  if (!isDue) queueMicrotask(drawPage);
  isDue = true;
}

export function start(root, view, reportFault) {
  const top = { node: root, children: new Map() };
  onFault = reportFault;
  drawPage = () => {
    const focused = document.activeElement;
    isDue = false;
    updateChildren(top, [view()]);
    if (focused?.isConnected && document.activeElement === document.body) focused.focus({ preventScroll: true });
    for (const hook of hooks.splice(0)) hook();
  };
  redraw();
}

// Runs what a user has asked for, shows its fault if it has one, and draws what it has changed.
export async function act(action, ...given) {
  try {
    const outcome = action(...given);
    redraw();
    await outcome;
  } catch (error) {
    onFault(error);
  }
  redraw();
}

function update(old, next) {
  const type = next.type ?? Text;
  if (old && old.type !== type) unmount(old);
  const shown = old?.type === type ? old : { type };
  if (type === Text) {
    shown.node ??= new Text();
    if (shown.node.data !== String(next)) shown.node.data = next;
  } else if (type === memo) {
    const partsBefore = partsDrawn;
    const isCurrent = shown.inputs && next.inputs.every((input, number) => input === shown.inputs[number]);
    if (!isCurrent) shown.inner = update(shown.inner, next.make());
    Object.assign(shown, { inputs: partsDrawn === partsBefore && next.inputs, node: shown.inner.node });
  } else if (typeof type === "function") {
    partsDrawn += 1;
    shown.draw ??= type((shown.life = new AbortController()).signal);
    shown.inner = update(shown.inner, shown.draw(next.props) || "");
    shown.node = shown.inner.node;
  } else updateElement(shown, next);
  return shown;
}

function updateElement(shown, { type, props, children }) {
  if (!shown.node) {
    const [tag, ...classes] = type.split(".");
    Object.assign(shown, { node: document.createElement(tag), props: {}, children: new Map() });
    shown.node.classList.add(...classes);
    if (props.mounted) hooks.push(() => props.mounted(shown.node, (shown.life = new AbortController()).signal));
  }
  updateChildren(shown, children);
  for (const name in { ...shown.props, ...props }) {
    if (props[name] !== shown.props[name] && !NOT_ATTRIBUTES.has(name)) set(shown.node, name, props[name]);
  }
  shown.props = props;
  if (props.drawn) hooks.push(() => props.drawn(shown.node));
}

function set(element, name, value) {
  if (name.startsWith("on")) element[name] = value && ((event) => void act(value, event));
  else if (name === "style")
    element.style.cssText = value ?? ""; // The content policy forbids the attribute.
  else if (PROPERTIES.has(name)) element[name] = value ?? "";
  else if (value === false || value == null) element.removeAttribute(name);
  else element.setAttribute(name, value === true && !name.startsWith("aria-") ? "" : value);
}

function updateChildren(shown, children) {
  const earlier = shown.children;
  const parent = shown.node;
  shown.children = new Map();
  for (const [key, child] of keyed(children, "")) {
    shown.children.set(key, update(earlier.get(key), child));
    earlier.delete(key);
  }
  earlier.forEach(unmount);
  let place = parent.firstChild;
  for (const { node } of shown.children.values()) {
    if (node === place) place = place.nextSibling;
    else parent.insertBefore(node, place);
  }
}

// A child with no key goes by its place, and places that are empty just now still count.
function* keyed(children, path) {
  for (const [number, child] of children.entries()) {
    if (Array.isArray(child)) yield* keyed(child, `${path}${number}.`);
    else if (child) yield [child.key === undefined ? `${path}${number}` : `${path}#${child.key}`, child];
  }
}

function unmount(shown) {
  shown.life?.abort();
  if (shown.inner) unmount(shown.inner);
  shown.children?.forEach(unmount);
  shown.node?.remove();
}
