// Elements are built node by node and never from markup, so an id can only ever be text.

export const $ = (id) => document.getElementById(id);

const present = (value) => value != null && value !== false;

function build(node, attributes, children) {
  for (const name in attributes) {
    if (present(attributes[name])) node.setAttribute(name, attributes[name]);
  }
  node.append(...children.flat().filter(present));
  return node;
}

export const html = (tag, attributes, ...children) => build(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** A button that runs the action of this name in actions.js, with `values` as its argument. */
export const button = (text, action, values = {}) =>
  html("button", { type: "button", "data-key": text, "data-click": action, "data-values": JSON.stringify(values) }, text);

/**
 * Give `parent` these children by changing only what differs, which keeps scrolling and typed text.
 * An element with an id or a `data-key` stays the same element wherever it moves, and so keeps the focus.
 */
export function show(parent, children) {
  const focused = document.activeElement;
  const region = focused.parentElement?.closest("[tabindex]");
  update(parent, children.filter(present));
  if (focused !== document.activeElement) (focused.isConnected ? focused : region)?.focus({ preventScroll: true });
}

/** Nodes with no key are told apart by their place among those of their kind. */
function byKey(nodes) {
  const counts = {};
  const keyOf = ({ nodeName, id, dataset }) => {
    const key = id || dataset?.key;
    return key === undefined ? `${nodeName}#${(counts[nodeName] = (counts[nodeName] ?? 0) + 1)}` : `${nodeName} ${key}`;
  };
  return new Map([...nodes].map((node) => [keyOf(node), node]));
}

function update(parent, children) {
  const [existing, wanted] = [byKey(parent.childNodes), byKey(children)];
  for (const [key, node] of existing) if (!wanted.has(key)) node.remove();
  let next = parent.firstChild;
  for (const [key, model] of wanted) {
    const node = existing.get(key) ?? model;
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
    if (node !== model && !node.isEqualNode(model)) change(node, model);
  }
}

function change(node, model) {
  if (node.nodeType === Node.TEXT_NODE) {
    node.data = model.data;
    return;
  }
  for (const name of node.getAttributeNames()) {
    if (!model.hasAttribute(name)) node.removeAttribute(name);
  }
  for (const { name, value } of model.attributes) {
    if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  }
  update(node, [...model.childNodes]);
}
