// The clients' operations as bars. The x axis counts events, so a brief operation is still seen.

const GUTTER = 112, AXIS = 22, OPEN_TAIL = 2.5, FIRST_EVENTS = 40, WIDEST_CLASH = 400, MOST_KEYS = 200, MOST_OWN_LANES = 10;
const BAR_STYLES = [["good-wash", "good", []], ["card", "muted", [1, 2]], ["doubt-wash", "doubt", [4, 3]]];

class Timeline {
  constructor() {
    this.canvas = byId("timeline");
    byId("zoom-in").onclick = () => this.zoom(0.5);
    byId("zoom-out").onclick = () => this.zoom(2);
    byId("zoom-all").onclick = () => this.look(-1, this.events);
    byId("zoom-clash").onclick = () => this.lookAtClash();
    byId("key-filter").onchange = () => this.draw();
    this.canvas.onpointerdown = (event) => this.canvas.setPointerCapture(event.pointerId);
    this.canvas.onpointermove = (event) => {
      if (event.buttons) this.pan(-event.movementX / this.plotWidth);
      else this.readOut(this.describeAt(event.offsetX, event.offsetY));
    };
    this.canvas.onkeydown = (event) => this.onKey(event);
    this.canvas.addEventListener("wheel", (event) => this.onWheel(event), { passive: false });
    keepDrawn(() => this.draw());
  }

  show(history, clients) {
    this.clients = new Map(Object.entries(clients));
    const ops = (this.ops = history);
    this.ends = ops.ret.map((ret, i) => (ops.outcome[i] === INFO ? ops.call[i] + OPEN_TAIL : ret));
    this.events = this.ends.reduce((a, b) => Math.max(a, b), 0) + 1;
    this.assignLanes();
    const keys = ops.keys.slice(0, MOST_KEYS).map((key, i) => new Option(`key ${key}`, i));
    byId("key-filter").replaceChildren(new Option("All keys", -1), ...keys);
    byId("key-filter").hidden = keys.length < 2;
    byId("zoom-clash").hidden = byId("clash-legend").hidden = !ops.core.length;
    if (ops.core.length && this.events > FIRST_EVENTS) this.lookAtClash();
    else this.look(-1, Math.max(FIRST_EVENTS, 3 * this.laneCount));
    this.readOut();
  }

  /** A process keeps its lane for life, and where there are many a later one then takes the lane over. */
  assignLanes() {
    const { process, call } = this.ops, last = new Map(), laneOf = new Map(), busyUntil = [];
    process.forEach((name, i) => last.set(name, this.ends[i]));
    this.lanes = process.map((name, i) => {
      if (!laneOf.has(name)) {
        const free = last.size <= MOST_OWN_LANES ? -1 : busyUntil.findIndex((end) => end + 0.8 < call[i]);
        laneOf.set(name, free < 0 ? busyUntil.length : free);
        busyUntil[laneOf.get(name)] = last.get(name);
      }
      return laneOf.get(name);
    });
    this.laneCount = Math.max(1, busyUntil.length);
    this.laneHeight = Math.min(30, 600 / this.laneCount);
    this.top = faultKinds(this.ops.faults).length * FAULT_ROW + 6;
  }

  /** Of a clash that is spread wide, the impossible operation at its end matters most. */
  lookAtClash() {
    const start = this.ops.core.reduce((least, i) => Math.min(least, this.ops.call[i]), Infinity);
    const end = this.ops.core.reduce((most, i) => Math.max(most, this.ends[i]), 0);
    const from = Math.max(start, Math.min(this.ops.call[this.ops.culprit], end - WIDEST_CLASH));
    const margin = Math.max(3, (end - from) / 8);
    this.look(from - margin, end + margin);
  }

  look(from, to) {
    this.span = Math.min(Math.max(to - from, 4), this.events + 1);
    this.from = clamp(from, -1, this.events - this.span);
    this.draw();
  }

  zoom(factor, around = 0.5) {
    const from = this.from + this.span * around * (1 - factor);
    this.look(from, from + this.span * factor);
  }

  pan(share) {
    this.look(this.from + share * this.span, this.from + (1 + share) * this.span);
  }

  onKey(event) {
    const pan = { ArrowLeft: -0.2, ArrowRight: 0.2 }[event.key];
    const zoom = { "+": 0.5, "=": 0.5, "-": 2 }[event.key];
    if (event.altKey || event.ctrlKey || event.metaKey || !(pan || zoom)) return;
    event.preventDefault();
    if (pan) this.pan(pan);
    else this.zoom(zoom);
  }

  onWheel(event) {
    if (event.ctrlKey) this.zoom(1.004 ** event.deltaY, (event.offsetX - GUTTER) / this.plotWidth);
    else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) this.pan(event.deltaX / this.plotWidth);
    else return;
    event.preventDefault();
  }

  x = (position) => GUTTER + ((position - this.from) / this.span) * this.plotWidth;
  faultExtent = (fault) => [this.x(fault.start), this.x(fault.end)];

  draw() {
    const bottom = this.top + this.laneCount * this.laneHeight + 4;
    const surface = freshCanvas(this.canvas, bottom + AXIS), { pen, width } = surface;
    this.plotWidth = width - GUTTER;
    this.visible = this.findVisible();
    drawFaults(surface, this.ops.faults, this.faultExtent, GUTTER, width, bottom);
    this.drawLaneNames(surface);
    this.drawAxis(surface, bottom);
    pen.beginPath();
    pen.rect(GUTTER, 0, width, bottom);
    pen.clip();
    const isWide = (i) => this.x(this.ends[i]) - this.x(this.ops.call[i]) > 6 || this.visible.length < 500;
    this.drawSlivers(surface, this.visible.filter((i) => !isWide(i)));
    for (const i of this.visible.filter(isWide)) this.drawBar(surface, i, ...BAR_STYLES[this.ops.outcome[i]]);
    pen.lineWidth = 2.5;
    pen.font = `bold ${pen.font}`;
    for (const i of this.ops.core) this.drawBar(surface, i, i === this.ops.culprit ? "bad" : "bad-wash", "bad", []);
  }

  /** Bars too narrow for an outline. Those that touch are painted as one. */
  drawSlivers(surface, indexes) {
    const strips = BAR_STYLES.map(() => Array.from({ length: this.laneCount }, () => []));
    for (const i of indexes) {
      const strip = strips[this.ops.outcome[i]][this.lanes[i]];
      const start = this.x(this.ops.call[i]), end = Math.max(start + 0.5, this.x(this.ends[i]));
      if (strip.length && start <= strip.at(-1)[1] + 1) strip.at(-1)[1] = end;
      else strip.push([start, end]);
    }
    strips.forEach((lanes, outcome) => lanes.forEach((strip, lane) => {
      const y = this.top + (lane + 0.15) * this.laneHeight, height = this.laneHeight * (outcome === OK ? 0.7 : 0.3);
      for (const [start, end] of strip) fill(surface, BAR_STYLES[outcome][1], start, y, end - start, height);
    }));
  }

  findVisible() {
    const { call, key } = this.ops, chosen = +byId("key-filter").value, visible = [];
    for (let i = 0; i < call.length && call[i] <= this.from + this.span; i++) {
      if (this.ends[i] >= this.from && (chosen < 0 || key[i] === chosen)) visible.push(i);
    }
    return visible;
  }

  drawBar(surface, i, wash, edge, dashes) {
    const { pen, colour, width } = surface, isCulprit = i === this.ops.culprit;
    const start = Math.max(GUTTER - 9, this.x(this.ops.call[i] - 0.35));
    const end = Math.min(width + 9, this.x(this.ends[i] + 0.35));
    if (end < start) return;
    const y = this.top + (this.lanes[i] + 0.12) * this.laneHeight, height = this.laneHeight * 0.76;
    const tip = this.ops.outcome[i] === INFO ? height / 2 : 4;
    pen.beginPath();
    pen.roundRect(start, y, Math.max(4, end - start), height, [4, tip, tip, 4]);
    pen.fillStyle = colour(wash);
    pen.strokeStyle = colour(edge);
    pen.setLineDash(dashes);
    pen.fill();
    pen.stroke();
    if (height < 12) return;
    const x = Math.max(start, GUTTER) + 6, text = (isCulprit ? "✕ " : "") + this.label(i);
    const middle = y + height / 2 + 0.5, needed = Math.min(260, pen.measureText(text).width);
    if (edge !== "bad" || needed <= end - x - 4) {
      writeWithin(surface, text, x, middle, end - x - 4, isCulprit ? "card" : "ink");
      return;
    }
    // An operation in the clash is always readable, even if that hides a neighbour.
    const left = end + needed + 12 < width ? end + 2 : start - needed - 10;
    fill(surface, "card", left, y - 1, needed + 8, height + 2);
    writeWithin(surface, text, left + 4, middle, needed + 1, "bad");
  }

  /** Where there is no choice of keys, a bar has no room to waste on one. */
  label(i) {
    const { text, keys, key } = this.ops;
    const isAlone = keys.length === 1 || byId("key-filter").value >= 0;
    const brief = text[i].replace(/ \((failed|outcome unknown)\)$/, ""); // the outline says that
    return brief.replace(` key ${keys[key[i]]}`, () => (isAlone ? "" : ` ${keys[key[i]]}`)).replace(" -> ", " → ");
  }

  drawLaneNames(surface) {
    const names = new Map();
    for (const i of this.visible) {
      const lane = this.lanes[i];
      names.set(lane, (names.get(lane) ?? new Set()).add(this.ops.process[i]));
    }
    for (const [lane, processes] of this.laneHeight >= 12 ? names : []) {
      const y = this.top + (lane + 0.5) * this.laneHeight, all = [...processes];
      const client = this.clients.has(all[0]) ? ` (${this.clients.get(all[0])})` : "";
      const name = all.length > 1 ? `proc. ${all.slice(0, 5).join(", ")}` : `process ${all[0]}${client}`;
      writeWithin(surface, name, 0, y, GUTTER - 6, "muted");
      fill(surface, "line", GUTTER, y, this.plotWidth, 1);
    }
  }

  drawAxis(surface, y) {
    const { call, line, began } = this.ops;
    let free = GUTTER;
    fill(surface, "line", GUTTER, y, this.plotWidth, 1);
    for (const i of this.visible) {
      const x = this.x(call[i] - 0.35);
      if (x < free || x > surface.width - 60) continue;
      fill(surface, "muted", x, y, 1, 5);
      write(surface, began ? duration(began[i]) : `line ${line[i]}`, x, y + 14);
      free = x + 110;
    }
  }

  describeAt(x, y) {
    if (y < this.top) return describeFaultAt(this.ops.faults, this.faultExtent, x, y);
    const lane = Math.floor((y - this.top) / this.laneHeight);
    const covers = (i) => this.x(this.ops.call[i] - 0.4) - 1 <= x && x <= this.x(this.ends[i] + 0.4) + 1;
    return this.describe(this.visible.find((i) => this.lanes[i] === lane && covers(i)));
  }

  describe(i) {
    const { process, text, line, began, took } = this.ops;
    if (text[i] === undefined) return undefined;
    const facts = [`process ${process[i]} ${text[i]}`, `line ${line[i]}`];
    if (began) facts.push(`called at ${duration(began[i])}`);
    if (began && took[i] !== null) facts.push(`took ${duration(took[i])}`);
    if (i === this.ops.culprit) facts.push("this one is impossible");
    return facts.join(" · ");
  }

  readOut(text) {
    const count = grouped(this.ops.call.length);
    byId("timeline-readout").textContent =
      text ?? this.describe(this.ops.culprit) ?? `${count} operations. Drag to pan, Ctrl+wheel to zoom, point to read.`;
  }
}
