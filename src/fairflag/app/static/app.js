// The pages work as plain forms. This saves them as they change, and shows the answer in place.
import { patch } from "./patch.js";

const TYPING_PAUSE_MS = 350;
const TEXT_FIELDS = "input[type=text], textarea";
const STOPPED = "The app does not answer. If it was stopped, start it again and open its new address.";
const FAILED = "That could not be saved. The terminal in which the app runs has the details.";

const page = document.getElementById("page");
const trouble = document.getElementById("trouble");

let saving = Promise.resolve(); // Requests go one at a time, since each builds on the last.
let waiting = 0;
let isUnsaved = false;
let typingTimer;

function setBusy(change) {
  waiting += change;
  document.body.classList.toggle("busy", waiting > 0);
}

// Send the form, with the value of the button that was pressed if there is one.
function save(order = "") {
  clearTimeout(typingTimer);
  setBusy(+1);
  saving = saving
    .then(() => (order || isUnsaved ? send(order) : null))
    .catch(() => { trouble.textContent = STOPPED; })
    .finally(() => setBusy(-1));
  return saving;
}

async function send(order) {
  const body = new FormData(page);
  body.set("do", order);
  isUnsaved = false;
  const response = await fetch(location.href, { method: "POST", body });
  trouble.textContent = response.ok ? "" : FAILED;
  if (!response.ok) return;

  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  const freshPage = fresh.getElementById("page");
  if (freshPage?.className !== page.className) {
    location.assign(response.url);
    await new Promise(() => {}); // Nothing more is sent from a page that is being left.
  }
  history.replaceState(null, "", response.url); // Another tab's change makes this one a copy.
  if (isUnsaved && !order) {
    page.revision.value = freshPage.revision.value; // The form has moved on, and is sent again.
    return;
  }
  const focused = document.activeElement;
  const section = focused.closest("section, details");
  document.title = fresh.title;
  patch(page, freshPage, !order && focused.matches(TEXT_FIELDS) ? focused : null);
  if (!focused.isConnected) focusNear(section);
  if (order) arrive();
}

function focusNear(section) {
  const inside = section?.isConnected && section.querySelector("summary, button");
  (inside || page.querySelector("#questions, #answers button") || page.querySelector("h1")).focus();
}

// What is done when a page, or the answer to a button, has been laid out.
function arrive() {
  if (new URLSearchParams(location.search).get("after") === "refusal") showRefusal();
  page.querySelectorAll("iframe").forEach(fitFrame);
  const running = document.getElementById("running");
  if (running) watch(running).catch(() => { trouble.textContent = STOPPED; });
}

function showRefusal() {
  const refusal = page.querySelector(".sheet .error, #questions");
  const field = refusal?.closest(".field")?.querySelector("select, textarea, input:not([type=hidden])");
  refusal?.scrollIntoView({ block: "center" });
  (field || refusal)?.focus({ preventScroll: true });
}

// The report is as tall as its text, so that there is one thing to scroll.
function fitFrame(frame) {
  const follow = () => {
    const root = frame.contentDocument.documentElement;
    const fit = () => { frame.style.height = `${Math.ceil(root.getBoundingClientRect().height)}px`; };
    if (frame.contentDocument.querySelector("main")) new ResizeObserver(fit).observe(root);
  };
  frame.onload = follow;
  follow();
}

async function watch(running) {
  while (running.isConnected) {
    const run = await (await fetch(running.dataset.progress)).json();
    if (!running.isConnected) return;
    if (!run.is_running) return location.reload();
    running.querySelector("#task").textContent = run.task;
    const bar = running.querySelector("progress");
    if (run.share === null) bar.removeAttribute("value");
    else bar.value = run.share;
  }
}

// Refuse a file that is too large before any of it is sent.
function refusalOf(input) {
  const bytes = [...input.files].reduce((sum, file) => sum + file.size, 0);
  if (bytes <= Number(document.body.dataset.mostBytes)) return "";
  input.value = "";
  return document.body.dataset.tooLarge;
}

function keepSaving() {
  page.addEventListener("input", ({ target }) => {
    if (target.type === "file" && (trouble.textContent = refusalOf(target))) return;
    isUnsaved = true;
    clearTimeout(typingTimer);
    if (target.matches(TEXT_FIELDS)) typingTimer = setTimeout(save, TYPING_PAUSE_MS);
    else save();
  });
  page.addEventListener("submit", (event) => {
    event.preventDefault();
    save(event.submitter?.value || "keep");
  });
  // A link waits for what was just entered.
  document.addEventListener("click", async (event) => {
    const link = event.target.closest("a");
    if (!link || !(isUnsaved || waiting)) return;
    event.preventDefault();
    await save();
    // Saving may have changed where the link leads, or taken it away.
    if (link.isConnected) location.assign(link.href);
  });
  addEventListener("beforeunload", () => {
    if (isUnsaved && !waiting) navigator.sendBeacon(location.href, new FormData(page));
  });
  arrive();
}

function sendFilesOnceChosen(input) {
  const zone = input.closest(".drop");
  input.addEventListener("change", () => {
    const refusal = refusalOf(input);
    document.getElementById("files-error").textContent = refusal;
    if (refusal || !input.files.length) return;
    zone.querySelector("label").textContent = "Reading…";
    setBusy(+1);
    input.form.submit();
  });
  // A file that is dropped beside the area is meant for it too, and not for the browser to show.
  document.addEventListener("dragover", (event) => {
    event.preventDefault();
    zone.classList.add("over");
  });
  document.addEventListener("dragleave", () => zone.classList.remove("over"));
  document.addEventListener("drop", (event) => {
    event.preventDefault();
    zone.classList.remove("over");
    input.files = event.dataTransfer.files;
    input.dispatchEvent(new Event("change"));
  });
}

if (page) keepSaving();
document.querySelectorAll(".drop input").forEach(sendFilesOnceChosen);
for (const button of document.querySelectorAll("[data-busy]")) {
  button.form.addEventListener("submit", () => {
    button.textContent = button.dataset.busy;
    setBusy(+1);
  });
}
// A page that the Back button brings from memory would show settings that have since changed.
addEventListener("pageshow", (event) => { if (event.persisted) location.reload(); });
