// What every part of the page shares. Text reaches the page only as text nodes, never as markup.

const OK = 0, FAIL = 1, INFO = 2;
const byId = (id) => document.getElementById(id);
const clamp = (value, least, most) => Math.max(least, Math.min(most, value));
const grouped = (number) => number.toLocaleString("en-US");

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

function duration(ns) {
  const units = [[1e9, "s"], [1e6, "ms"], [1e3, "µs"]];
  const [size, unit] = units.find(([size]) => Math.abs(ns) >= size) ?? [1, ns ? "ns" : "s"];
  return `${+(ns / size).toPrecision(4)} ${unit}`;
}

/** A round distance between ticks, so that `span` holds at most about `count` of them. */
function tickSize(span, count) {
  const power = 10 ** Math.floor(Math.log10(span / count));
  return power * [1, 2, 5, 10].find((factor) => span / (power * factor) <= count * 1.001);
}

/** Clear a canvas, size it for the screen, and return its context, its width and the colours. */
function freshCanvas(canvas, height) {
  const width = canvas.clientWidth, style = getComputedStyle(canvas), colours = {};
  canvas.style.height = `${height}px`;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = `12px ${style.fontFamily}`;
  pen.textBaseline = "middle";
  const colour = (name) => (colours[name] ??= style.getPropertyValue(`--${name}`));
  return { pen, width, colour };
}

function write({ pen, colour }, text, x, y, align = "left", ink = "muted") {
  pen.textAlign = align;
  pen.fillStyle = colour(ink);
  pen.fillText(text, x, y);
}

/** Write as much of the text as fits, or nothing if hardly any does. */
function writeWithin(surface, text, x, y, room, ink) {
  if (room < 28) return;
  const width = surface.pen.measureText(text).width;
  const kept = Math.floor((text.length * room) / width) - 2;
  write(surface, width <= room ? text : `${text.slice(0, kept)}…`, x, y, "left", ink);
}

function fill({ pen, colour }, ink, x, y, width, height) {
  pen.fillStyle = colour(ink);
  pen.fillRect(x, y, width, height);
}

const FAULT_ROW = 17;
const faultKinds = (faults) => [...new Set(faults.map((fault) => fault.kind))];

/** A row of bars for each kind of fault, and a layer of shade down to `bottom` while it lasts. */
function drawFaults(surface, faults, extent, left, right, bottom) {
  const kinds = faultKinds(faults), shades = kinds.map(() => new Path2D());
  kinds.forEach((kind, row) => write(surface, kind, left - 8, (row + 0.5) * FAULT_ROW, "right"));
  for (const fault of faults) {
    const [start, end] = extent(fault), row = kinds.indexOf(fault.kind), y = row * FAULT_ROW;
    if (end < left || start > right) continue;
    const x = Math.max(left, start), width = Math.max(2, Math.min(right, end) - x);
    shades[row].rect(x, kinds.length * FAULT_ROW, width, bottom - kinds.length * FAULT_ROW);
    fill(surface, "card", x, y + 1, width, FAULT_ROW - 2);
    fill(surface, "shade", x, y + 1, width, FAULT_ROW - 2);
    fill(surface, "fault", x, y + 1, 2, FAULT_ROW - 2);
    fill(surface, "fault", x, y + FAULT_ROW - 2, width, 1);
    writeWithin(surface, fault.text, x + 6, y + FAULT_ROW / 2, width - 8, "ink");
  }
  surface.pen.fillStyle = surface.colour(kinds.length > 2 ? "layer" : "shade");
  for (const shade of shades) surface.pen.fill(shade);
}

function describeFaultAt(faults, extent, x, y) {
  const kind = faultKinds(faults)[Math.floor(y / FAULT_ROW)];
  const fault = faults.findLast((each) => {
    const [start, end] = extent(each);
    return each.kind === kind && start - 2 <= x && x <= end + 2;
  });
  return fault && `${fault.kind}: ${fault.text}`;
}

/** Call `draw` again whenever the window's size or the colour scheme changes. */
function keepDrawn(draw) {
  addEventListener("resize", draw);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
}
