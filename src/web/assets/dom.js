// Builds elements. Strings only ever become text, never markup.

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "style") {
      for (const [key, setting] of Object.entries(value)) element.style.setProperty(key, setting);
    } else if (name.startsWith("on")) {
      element.addEventListener(name.slice(2), value);
    } else if (value !== false && value != null) {
      element.setAttribute(name, value === true ? "" : value);
    }
  }
  element.append(...present(children));
  return element;
}

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);
const isAttributes = (value) => value?.constructor === Object;

const maker =
  (create) =>
  (selector, ...rest) => {
    const [tag, ...classes] = selector.split(".");
    const element = create(tag || "div");
    element.classList.add(...classes);
    return build(element, isAttributes(rest[0]) ? rest.shift() : {}, rest);
  };

// h("a.quiet", { href }, "text"). The attributes may be left out.
export const h = maker((tag) => document.createElement(tag));
export const svg = maker((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));

// Replaces only the children that differ, so that selection and scrolling survive an update. Focus
// returns to the element with the same data-key.
export function fill(parent, ...children) {
  const nodes = present(children).map((child) => (child instanceof Node ? child : new Text(child)));
  const key = parent.contains(document.activeElement) && document.activeElement.dataset.key;

  nodes.forEach((node, index) => {
    const old = parent.childNodes[index];
    if (!old) parent.append(node);
    else if (!old.isEqualNode(node)) old.replaceWith(node);
  });
  while (parent.childNodes.length > nodes.length) parent.lastChild.remove();
  if (key && !parent.contains(document.activeElement)) {
    parent.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus({ preventScroll: true });
  }
}

export const queryUrl = (name) => `#/query/${encodeURIComponent(name)}`;

export const queryLink = (name) => h("a.name", { href: queryUrl(name), "data-key": name }, name);

export const card = (title, ...content) => h("section.card", h("h2", title), content);

export const empty = (text) => h("p.empty", text);

// tidemark's messages put code between backticks.
export const prose = (text) =>
  text.split(/`([^`\n]+)`/).map((part, index) => (index % 2 ? h("code", part) : part));

export const errorText = (error) =>
  h(
    ".error",
    h("p", prose(error.message)),
    error.fix && h("p.fix", h("b", "Fix: "), prose(error.fix)),
  );

export const facts = (pairs) =>
  h(
    "dl.facts",
    pairs.filter(Boolean).map(([term, ...value]) => h("div", h("dt", term), h("dd", value))),
  );
