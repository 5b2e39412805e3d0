// Fetches the page again and changes only what differs, which leaves focus,
// scrolling, typed text and opened targets as they are.
"use strict";

const address = document.body.dataset.live;
const badge = document.getElementById("live");

// Targets open and close as the rollout moves, until the reader touches one.
const touched = new Set();
for (const type of ["click", "focusin"]) {
  document.addEventListener(type, (event) => touched.add(event.target.closest("details")));
}

function copyAttributes(old, next) {
  for (const name of new Set([...old.getAttributeNames(), ...next.getAttributeNames()])) {
    const value = next.getAttribute(name);
    if ((name === "open" && touched.has(old)) || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
}

function morph(old, next) {
  if (old.isEqualNode(next)) return;
  if (old.nodeType !== Node.ELEMENT_NODE) {
    old.nodeValue = next.nodeValue;
    return;
  }
  copyAttributes(old, next);
  const wanted = [...next.childNodes];
  const ids = new Set(wanted.map((node) => node.id));
  for (const node of [...old.children]) if (node.id && !ids.has(node.id)) node.remove();
  const kept = new Set([...old.children].map((node) => node.id));
  let at = old.firstChild;
  for (const node of wanted) {
    // Moving an element would cost it the focus, so what is before it goes instead.
    while (at && node.id && kept.has(node.id) && at.id !== node.id) at = drop(at);
    if (at && at.nodeName === node.nodeName && at.id === node.id) {
      morph(at, node);
      at = at.nextSibling;
    } else {
      old.insertBefore(node, at);
    }
  }
  while (at) at = drop(at);
}

function drop(node) {
  const after = node.nextSibling;
  node.remove();
  return after;
}

// A focused control that is in view stays put when a target above it opens or closes.
function holdingFocus(change) {
  const control = document.activeElement;
  const top = () => control.getBoundingClientRect().top;
  const before = top();
  change();
  if (control.isConnected && scrollY > 0 && before > 0 && before < innerHeight && top() !== before) scrollBy(0, top() - before);
}

function tell(text, className) {
  if (badge.textContent !== text) Object.assign(badge, { textContent: text, className });
}

async function refresh() {
  const began = performance.now();
  try {
    if (document.hidden) return;
    const reply = await fetch(address, { redirect: "error", signal: AbortSignal.timeout(30000) });
    if (!reply.ok) throw new Error(reply.statusText);
    const next = new DOMParser().parseFromString(await reply.text(), "text/html");
    holdingFocus(() => morph(document.querySelector("main"), next.querySelector("main")));
    document.title = next.title;
    tell("Live", "on");
  } catch {
    tell("Out of date: retrying", "off");
  } finally {
    // A slow controller is asked less often.
    setTimeout(refresh, Math.max(2000, 4 * Math.min(performance.now() - began, 5000)));
  }
}

// After a refusal the address is the form's, and a reload would send it again.
if (document.getElementById("refusal")) history.replaceState(null, "", address);
tell("Live", "on");
setTimeout(refresh, 2000);
