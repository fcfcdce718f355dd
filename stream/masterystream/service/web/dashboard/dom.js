// Elements are built node by node and never from markup, so an id can only ever be text.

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

/** Give `parent` these children by changing only what differs, which keeps focus and scrolling. */
export function show(parent, children) {
  const existing = [...parent.childNodes];
  children.forEach((wanted, place) => {
    const node = existing[place];
    if (!node) parent.append(wanted);
    else if (node.nodeName !== wanted.nodeName) node.replaceWith(wanted);
    else if (!node.isEqualNode(wanted)) change(node, wanted);
  });
  for (const extra of existing.slice(children.length)) extra.remove();
}

function change(node, wanted) {
  if (node.nodeType === Node.TEXT_NODE) {
    node.data = wanted.data;
    return;
  }
  for (const name of node.getAttributeNames()) {
    if (!wanted.hasAttribute(name)) node.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  }
  show(node, [...wanted.childNodes]);
}
