// The review page. `study` is defined above this script, by job.py.
const LIST_PAGE_SIZE = 150;
const SUSPECT_SEVERITY = 0.4; // a check's severity; at 1 the frame is left out
const STORAGE_KEY = `rewild corrections ${location.pathname}`;
const getElement = (id) => document.getElementById(id);
const getRowKey = (row) => JSON.stringify([row.sequence, row.camera || null]);
const formatRowName = (row) => (row.camera ? `${row.sequence} (${row.camera})` : row.sequence);

// Corrections: those of the file, overlaid per sequence by the pending edits in localStorage.
const saved = new Map();
for (const entry of study.corrections.sequences) {
  const merged = saved.get(getRowKey(entry)) ?? createEmptyCorrection(entry);
  merged.drop ||= entry.drop;
  merged.drop_frames.push(...entry.drop_frames);
  merged.clicks.push(...entry.clicks);
  saved.set(getRowKey(entry), merged);
}
let pendingEdits = {};

function createEmptyCorrection(row) {
  return { sequence: row.sequence, camera: row.camera || null, drop: false, drop_frames: [], clicks: [] };
}

const serializeSavedCorrection = (row) => JSON.stringify(saved.get(getRowKey(row)) ?? createEmptyCorrection(row));
const getCorrection = (row) => pendingEdits[getRowKey(row)]?.entry ?? JSON.parse(serializeSavedCorrection(row));

function updatePendingEdits(change = () => {}) {
  pendingEdits = JSON.parse(localStorage.getItem(STORAGE_KEY) ?? "{}"); // another tab may have added some
  change();
  for (const [key, { entry, base, downloaded }] of Object.entries(pendingEdits)) {
    const now = serializeSavedCorrection(entry);
    if (JSON.stringify(entry) === now || (downloaded && base !== now)) delete pendingEdits[key];
  }
  localStorage.setItem(STORAGE_KEY, JSON.stringify(pendingEdits));
}

function editCorrection(change) {
  updatePendingEdits(() => {
    const entry = getCorrection(viewState.row);
    change(entry, viewState.row.frames[viewState.framePosition][0]);
    pendingEdits[getRowKey(entry)] = { entry, base: serializeSavedCorrection(entry), downloaded: false };
  });
}

function downloadCorrections() {
  updatePendingEdits(() => Object.values(pendingEdits).forEach((edit) => (edit.downloaded = true)));
  const all = new Map([...saved, ...Object.entries(pendingEdits).map(([key, edit]) => [key, edit.entry])]);
  const sequences = [...all.values()].filter((entry) => entry.drop || entry.drop_frames.length || entry.clicks.length);
  const text = JSON.stringify({ format_version: study.corrections.format_version, sequences }, null, 1);
  const href = URL.createObjectURL(new Blob([text + "\n"], { type: "application/json" }));
  Object.assign(document.createElement("a"), { href, download: "corrections.json" }).click();
}

// The list.
const ranked = study.sequences
  .flatMap((row) => row.frames.map((frame, framePosition) => ({ row, framePosition, severity: frame[1] })))
  .sort((first, second) => second.severity - first.severity);
let listed = ranked;
const viewState = { ...ranked[0], listIndex: 0, view: "clean", mask: true, labels: true };

function describeQuality({ row, framePosition }) {
  const [, severity, check, rejectionReason] = row.frames[framePosition];
  if (rejectionReason) return `Left out: ${rejectionReason}`;
  return severity < SUSPECT_SEVERITY ? "Nothing suspect" : `Kept, but perhaps ${study.reasons[check]}`;
}

function extendList(count) {
  const list = getElement("worst");
  for (let listIndex = list.children.length; listIndex < Math.min(count, listed.length); listIndex++) {
    const { row, framePosition } = listed[listIndex];
    const button = list.appendChild(document.createElement("li")).appendChild(document.createElement("button"));
    const caption = Object.assign(document.createElement("small"), { textContent: describeQuality(listed[listIndex]) });
    button.append(`${formatRowName(row)}, frame ${row.frames[framePosition][0]}`, caption);
    button.classList.toggle("fails", Boolean(row.frames[framePosition][3]));
    button.onclick = () => applyChange(() => selectListItem(listIndex));
  }
}

function selectListItem(listIndex) {
  viewState.listIndex = Math.max(0, Math.min(listIndex, listed.length - 1));
  Object.assign(viewState, listed[viewState.listIndex]);
  extendList(viewState.listIndex + LIST_PAGE_SIZE);
  getElement("worst").children[viewState.listIndex].scrollIntoView({ block: "nearest" });
}

// The canvas. A sequence's outlines and labels are loaded when it is first displayed.
const details = new Map();
let toImagePoint = null;
let latestDrawId = 0;

function receiveSequence(view, content) {
  details.set(view, content);
  drawFrame();
}

async function drawFrame() {
  const { row, framePosition, view } = viewState;
  const drawId = ++latestDrawId;
  toImagePoint = null;
  getElement("canvas").dataset.shows = "";
  if (!details.has(row.view)) {
    details.set(row.view, null);
    document.head.append(Object.assign(document.createElement("script"), { src: `frames/${row.view}/frames.js` }));
  }
  const overlay = details.get(row.view)?.frames[framePosition];
  const [frame, , , rejectionReason] = row.frames[framePosition];
  const stem = String(frame).padStart(6, "0");
  const wild = view === "wild" && !rejectionReason;
  const image = new Image();
  image.src = wild ? `../wild/images/${row.view}/${stem}.${study.imageFormat}` : `frames/${row.view}/${stem}.jpg`;
  const loaded = await image.decode().then(() => true, () => false);
  if (drawId !== latestDrawId) return;

  const canvas = getElement("canvas");
  [canvas.width, canvas.height] = [canvas.clientWidth * devicePixelRatio, canvas.clientHeight * devicePixelRatio];
  if (!overlay || !loaded) return;
  const [left, top, right, bottom] = overlay.box;
  const [width, height] = [right - left, bottom - top];
  const zoom = Math.min(canvas.width / width, canvas.height / height);
  const context = canvas.getContext("2d");
  context.setTransform(zoom, 0, 0, zoom, (canvas.width - zoom * width) / 2, (canvas.height - zoom * height) / 2);
  context.translate(0.5 - left, 0.5 - top); // pixel centers have integer coordinates
  const half = image.height / 2; // lab above, clean below
  const source = wild ? [left, top, width, height] : [0, view === "lab" ? 0 : half, image.width, half];
  context.drawImage(image, ...source, left - 0.5, top - 0.5, width, height);
  drawOverlay(context, overlay, getCorrection(row).clicks.filter((click) => click.frame === frame), devicePixelRatio / zoom);
  const inverse = context.getTransform().inverse();
  toImagePoint = (event) => {
    const point = inverse.transformPoint({ x: event.offsetX * devicePixelRatio, y: event.offsetY * devicePixelRatio });
    return point.x > left - 1 && point.x < right && point.y > top - 1 && point.y < bottom ? point : null;
  };
  canvas.dataset.shows = `${row.view} ${frame} ${view}`;
}

function drawOverlay(context, overlay, clicks, unit) {
  const drawDot = (x, y, radius, color, filled) => {
    context.beginPath();
    context.arc(x, y, radius * unit, 0, 2 * Math.PI);
    context.fillStyle = context.strokeStyle = color;
    filled ? context.fill() : context.stroke();
  };
  context.lineWidth = 1.5 * unit;
  if (viewState.mask) {
    const path = new Path2D(overlay.outlines.map((points) => `M${points.join(" ")}Z`).join(""));
    [context.fillStyle, context.strokeStyle] = ["#00e0ff22", "#00e0ff"];
    context.fill(path, "evenodd");
    context.stroke(path);
  }
  for (const [x, y, isVisible] of viewState.labels ? overlay.labels : []) drawDot(x, y, 3.5, "#ffe14a", isVisible);
  for (const { x, y, add } of clicks) {
    drawDot(x, y, 9, add ? "#1a9e48" : "#d9382b", true);
    context.fillStyle = "#fff";
    context.fillRect(x - 5 * unit, y - unit, 10 * unit, 2 * unit);
    if (add) context.fillRect(x - unit, y - 5 * unit, 2 * unit, 10 * unit);
  }
}

function getHoveredKeypointName(event) {
  const point = toImagePoint?.(event);
  const sequence = details.get(viewState.row.view);
  const label = point && sequence.frames[viewState.framePosition].labels.find(([x, y]) => Math.hypot(x - point.x, y - point.y) < 5);
  return label ? sequence.names[label[3]] : "";
}

function isDropped({ row, framePosition }) {
  const entry = getCorrection(row);
  return entry.drop || entry.drop_frames.includes(row.frames[framePosition][0]);
}

// Applies a state change, and renders the new state. Every handler calls it.
function applyChange(change) {
  change();
  const { row, framePosition } = viewState;
  const entry = getCorrection(row);
  const setPressed = (button, pressed) => button.setAttribute("aria-pressed", pressed);
  getElement("title").textContent = `${formatRowName(row)}, frame ${row.frames[framePosition][0]}`;
  getElement("verdict").textContent = describeQuality(viewState) + (viewState.view === "wild" && row.frames[framePosition][3] ? ". It has no wild image." : "");
  getElement("verdict").className = row.frames[framePosition][3] ? "fails" : "";
  Object.assign(getElement("scrub"), { max: row.frames.length - 1, value: framePosition });
  document.querySelectorAll("[data-view]").forEach((button) => setPressed(button, button.dataset.view === viewState.view));
  setPressed(getElement("mask"), viewState.mask);
  setPressed(getElement("labels"), viewState.labels);
  setPressed(getElement("drop-frame"), entry.drop_frames.includes(row.frames[framePosition][0]));
  setPressed(getElement("drop-sequence"), entry.drop);
  getElement("worst").querySelectorAll("button").forEach((button, listIndex) => {
    button.toggleAttribute("aria-current", listIndex === viewState.listIndex);
    button.classList.toggle("dropped", isDropped(listed[listIndex]));
  });
  const unsaved = Object.values(pendingEdits).filter((edit) => !edit.downloaded).length;
  const downloadHint = `Put the downloaded file at ${study.correctionsFile}, and run the workflow again.`;
  getElement("status").textContent = unsaved
    ? `Unsaved corrections to ${unsaved} sequence${unsaved > 1 ? "s" : ""}.`
    : Object.keys(pendingEdits).length ? downloadHint : "No new corrections.";
  drawFrame();
}

const stepFrame = (offset) => (viewState.framePosition = Math.max(0, Math.min(viewState.framePosition + offset, viewState.row.frames.length - 1)));
const KEY_ACTIONS = {
  arrowdown: () => selectListItem(viewState.listIndex + 1),
  arrowup: () => selectListItem(viewState.listIndex - 1),
  arrowright: () => stepFrame(1),
  arrowleft: () => stepFrame(-1),
  1: () => (viewState.view = "lab"),
  2: () => (viewState.view = "clean"),
  3: () => (viewState.view = "wild"),
  m: () => (viewState.mask = !viewState.mask),
  l: () => (viewState.labels = !viewState.labels),
  d: () => editCorrection((entry, frame) => {
    const otherFrames = entry.drop_frames.filter((index) => index !== frame);
    entry.drop_frames = otherFrames.length < entry.drop_frames.length ? otherFrames : [...otherFrames, frame].sort((a, b) => a - b);
  }),
  x: () => editCorrection((entry) => (entry.drop = !entry.drop)),
  u: () => editCorrection((entry, frame) => {
    const last = entry.clicks.findLastIndex((click) => click.frame === frame);
    if (last >= 0) entry.clicks.splice(last, 1);
  }),
  s: downloadCorrections,
};

function addMaskClick(event, add) {
  event.preventDefault();
  const point = toImagePoint?.(event);
  if (!point) return;
  const [x, y] = [point.x, point.y].map((side) => Math.round(side) + 0);
  applyChange(() => editCorrection((entry, frame) => entry.clicks.push({ frame, x, y, add })));
}

document.onkeydown = (event) => {
  const change = KEY_ACTIONS[event.key.toLowerCase()];
  if (!change || event.ctrlKey || event.metaKey || event.altKey || event.target === getElement("filter")) return;
  event.preventDefault();
  applyChange(change);
};
document.querySelectorAll("[data-key]").forEach((button) => (button.onclick = () => applyChange(KEY_ACTIONS[button.dataset.key])));
getElement("canvas").onclick = (event) => addMaskClick(event, !event.shiftKey);
getElement("canvas").oncontextmenu = (event) => addMaskClick(event, false);
getElement("canvas").onmousemove = (event) => (event.target.title = getHoveredKeypointName(event));
getElement("scrub").oninput = (event) => applyChange(() => (viewState.framePosition = Number(event.target.value)));
getElement("worst").onscroll = ({ target: list }) => {
  if (list.scrollTop + 2 * list.clientHeight > list.scrollHeight) applyChange(() => extendList(list.children.length + LIST_PAGE_SIZE));
};
getElement("filter").append(...study.sequences.map((row) => new Option(formatRowName(row), row.view)));
getElement("filter").onchange = ({ target }) => {
  listed = ranked.filter(({ row }) => !target.value || row.view === target.value);
  getElement("worst").replaceChildren();
  target.blur();
  applyChange(() => selectListItem(0));
};
window.onresize = drawFrame;
updatePendingEdits();
applyChange(() => selectListItem(0));
