// Bring a page in line with a newer copy, without disturbing the focus or what is being typed.

export function patch(old, fresh, typingIn) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  const state = { value: fresh.value, checked: fresh.checked };
  patchAttributes(old, fresh);
  patchChildren(old, fresh, typingIn);
  // The server trims text, which must not happen between two words that are being typed.
  if (old.matches("input, textarea, select") && old !== typingIn) patchState(old, state);
}

function patchAttributes(old, fresh) {
  // The user opens folds, and app.js sizes the report's frame.
  const isKept = (name) => name === "open" || name === "style";
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name) && !isKept(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
}

// Nodes are removed and inserted but never moved, since moving one would take its focus.
function patchChildren(old, fresh, typingIn) {
  const kind = (node) => `${node.nodeName}#${node.id ?? ""}`;
  const wanted = [...fresh.childNodes];
  const wantedKinds = new Set(wanted.map(kind));
  for (const node of [...old.childNodes]) {
    if (!wantedKinds.has(kind(node))) node.remove();
  }
  let next = old.firstChild;
  for (const node of wanted) {
    // White space comes and goes with the fields around it.
    while (next?.nodeType === Node.TEXT_NODE && node.nodeType !== Node.TEXT_NODE) {
      const blank = next;
      next = next.nextSibling;
      blank.remove();
    }
    if (next && kind(next) === kind(node)) {
      patch(next, node, typingIn);
      next = next.nextSibling;
    } else {
      old.insertBefore(node, next);
    }
  }
  while (next) {
    const spare = next;
    next = next.nextSibling;
    spare.remove();
  }
}

function patchState(control, { value, checked }) {
  if (control.type === "checkbox" || control.type === "radio") {
    control.checked = checked;
  } else if (control.value !== value) {
    control.value = value;
  }
}
