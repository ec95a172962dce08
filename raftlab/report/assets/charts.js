// Latency and throughput over time, beneath the faults.

const CHART_LEFT = 84, LATENCY_HEIGHT = 190, THROUGHPUT_HEIGHT = 120, TITLE_HEIGHT = 28;
const OUTCOME_INKS = ["good", "muted", "doubt"], OUTCOME_DASHES = [[], [2, 3], [7, 4]];

class Charts {
  constructor(history) {
    const { began, took, faults } = (this.ops = history);
    this.canvas = byId("charts");
    this.ended = [...took.keys()].filter((i) => took[i] !== null);
    this.lengthNs = began.reduce((most, time, i) => Math.max(most, time + took[i]), 1);
    const summary = this.summarise();
    byId("charts-readout").textContent = summary;
    this.canvas.onpointermove = ({ offsetX, offsetY }) => {
      byId("charts-readout").textContent = describeFaultAt(faults, this.faultExtent, offsetX, offsetY) ?? summary;
    };
    keepDrawn(() => this.draw());
    this.draw();
  }

  summarise() {
    const { took, outcome } = this.ops;
    const sorted = Float64Array.from(this.ended.filter((i) => outcome[i] === OK), (i) => took[i]).sort();
    if (!sorted.length) return "No operation succeeded.";
    const at = (share) => duration(sorted[Math.ceil(share * sorted.length) - 1]);
    return `${grouped(sorted.length)} ok in ${duration(this.lengthNs)} · median ${at(0.5)} · 99th percentile ${at(0.99)} · slowest ${at(1)}`;
  }

  x = (ns) => CHART_LEFT + (ns / this.lengthNs) * (this.right - CHART_LEFT);
  faultExtent = (fault) => [this.x(fault.start_ns), this.x(fault.end_ns ?? this.lengthNs)];

  draw() {
    const latencyTop = faultKinds(this.ops.faults).length * FAULT_ROW + TITLE_HEIGHT;
    const throughputTop = latencyTop + LATENCY_HEIGHT + TITLE_HEIGHT + 8;
    const bottom = throughputTop + THROUGHPUT_HEIGHT;
    const surface = freshCanvas(this.canvas, bottom + 22);
    this.right = surface.width - 20;
    drawFaults(surface, this.ops.faults, this.faultExtent, CHART_LEFT, this.right, bottom);
    const tick = tickSize(this.lengthNs, Math.max(2, surface.width / 110));
    for (let ns = 0; ns <= this.lengthNs; ns += tick) {
      fill(surface, "muted", this.x(ns), bottom, 1, 5);
      write(surface, duration(ns), this.x(ns), bottom + 14, "center");
    }
    write(surface, "Latency, by the time of the call", CHART_LEFT + 4, latencyTop - 12, "left", "ink");
    write(surface, "Operations ending per second", CHART_LEFT + 4, throughputTop - 12, "left", "ink");
    this.drawLatency(surface, latencyTop);
    this.drawThroughput(surface, throughputTop);
  }

  rule(surface, y, label) {
    fill(surface, "line", CHART_LEFT, Math.round(y), this.right - CHART_LEFT, 1);
    write(surface, label, CHART_LEFT - 8, y, "right");
  }

  drawLatency(surface, top) {
    const { began, took, outcome } = this.ops, { pen, colour } = surface;
    const powers = this.ended.filter((i) => took[i] > 0).map((i) => Math.log10(took[i]));
    const low = Math.floor(powers.reduce((a, b) => Math.min(a, b), powers[0] ?? 0));
    const high = Math.floor(powers.reduce((a, b) => Math.max(a, b), low)) + 1;
    const y = (power) => top + (LATENCY_HEIGHT * (high - Math.max(low, power))) / (high - low);
    for (let power = low; power <= high; power++) this.rule(surface, y(power), duration(10 ** power));
    const isDense = this.ended.length > 3000;
    for (const kind of [OK, FAIL, INFO]) {
      const taken = new Set(), shift = isDense && kind !== OK ? 3 : 1; // one point for each cell of a grid
      pen.fillStyle = pen.strokeStyle = colour(OUTCOME_INKS[kind]);
      for (const i of this.ended) {
        if (outcome[i] !== kind) continue;
        const px = this.x(began[i]), py = y(Math.log10(took[i])), cell = (px >> shift) * 4096 + (py >> shift);
        if (taken.has(cell)) continue;
        taken.add(cell);
        if (isDense && kind === OK) pen.fillRect(px & ~1, py & ~1, 2, 2);
        else drawPoint(pen, kind, px, py, isDense ? 1.2 : 2.4);
      }
    }
  }

  drawThroughput(surface, top) {
    const { began, took, outcome } = this.ops, { pen, colour } = surface;
    const bins = clamp(Math.round(this.ended.length / 4), 10, 160), binNs = this.lengthNs / bins;
    const rates = OUTCOME_INKS.map(() => new Float64Array(bins));
    for (const i of this.ended) {
      rates[outcome[i]][Math.min(bins - 1, Math.floor((began[i] + took[i]) / binNs))] += 1e9 / binNs;
    }
    const peak = Math.max(1, ...rates.map((each) => Math.max(...each)));
    const tick = tickSize(peak, 4), ticks = Math.ceil(peak / tick);
    const y = (rate) => top + THROUGHPUT_HEIGHT * (1 - rate / (ticks * tick));
    for (let n = 0; n <= ticks; n++) this.rule(surface, y(n * tick), grouped(n * tick));
    pen.lineWidth = 1.8;
    pen.lineJoin = "round";
    for (const kind of [INFO, FAIL, OK].filter((kind) => rates[kind].some(Boolean))) {
      pen.beginPath();
      rates[kind].forEach((rate, bin) => pen.lineTo(this.x((bin + 0.5) * binNs), y(rate)));
      pen.strokeStyle = colour(OUTCOME_INKS[kind]);
      pen.setLineDash(OUTCOME_DASHES[kind]);
      pen.stroke();
    }
  }
}

function drawPoint(pen, kind, x, y, radius) {
  const reach = radius + 1.2;
  pen.beginPath();
  if (kind === OK) pen.arc(x, y, radius, 0, 2 * Math.PI);
  else if (kind === INFO) for (const [dx, dy] of [[0, -1], [1, 1], [-1, 1]]) pen.lineTo(x + dx * reach, y + dy * reach);
  else for (const side of [-reach, reach]) {
    pen.moveTo(x - side, y - reach);
    pen.lineTo(x + side, y + reach);
  }
  if (kind === FAIL) pen.stroke();
  else pen.fill();
}
