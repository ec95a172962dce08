// The space-time diagram: a lane for each actor, a row for each step, and an arrow for each message.

const ROW = 34, NUMBERS_WIDTH = 44, LEAST_TEXT_WIDTH = 300, MOST_CLIENT_LANES = 8, ROWS_PER_TAG = 10;
const DOT = "m-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0", CROSS = "m-6-6l12 12m0-12l-12 12";
const GLYPHS = {
  start: "m-6-5h12l-6 10z", timer: "m0-6l6 6l-6 6l-6-6z", confirm: "m-4.5-4.5h9v9h-9z",
  crash: CROSS, damage: CROSS, drop: "m-4-4l8 8m0-8l-8 8",
};

function shape(parent, tag, className, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries({ class: className, ...attributes })) made.setAttribute(name, value);
  return parent ? parent.appendChild(made) : made;
}

class Diagram {
  constructor(film, onPick) {
    this.film = film;
    this.box = byId("diagram");
    this.placeLanes();
    this.rows = film.frames.map((frame, index) => {
      const kinds = ["row", frame.notable && "notable", !this.lanes.has(frame.actor) && "mark", index === film.broken && "broken"];
      const row = element("div", kinds.filter(Boolean).join(" "), element("b", "", film.first + index), element("span", "", frame.text));
      row.onclick = () => onPick(index);
      return row;
    });
    this.svg = shape(null, "svg", "", { width: this.width, height: ROW * this.rows.length });
    this.tags = [];
    this.drawPartitions();
    for (const name of this.names) this.drawLife(name);
    this.arrows = film.frames.map((frame, index) => this.drawMessages(frame, index));
    film.frames.forEach((frame, index) => this.drawGlyph(frame, index));
    for (const [x, y, text] of this.tags) shape(this.svg, "text", "tag", { x, y: y + 4 }).textContent = text;
    const body = element("div", "rows", ...this.rows, this.svg), names = this.laneNames();
    body.style.cssText = `--row: ${ROW}px; --lanes: ${this.width}px`;
    body.style.minWidth = names.style.minWidth = `${this.width + LEAST_TEXT_WIDTH}px`;
    this.box.replaceChildren(names, body);
  }

  /** Where there are many clients, they share one lane. */
  placeLanes() {
    const { actors, servers } = this.film, isCrowded = actors.length - servers.length > MOST_CLIENT_LANES;
    const share = (name) => (servers.includes(name) ? 1 : isCrowded ? 1.4 : 0.6);
    this.names = isCrowded ? [...servers, "clients"] : actors;
    const room = this.box.clientWidth * 0.52 - NUMBERS_WIDTH;
    const gap = clamp(room / this.names.reduce((sum, name) => sum + share(name), 0), 38, 92);
    this.lanes = new Map();
    this.width = NUMBERS_WIDTH;
    for (const name of this.names) {
      this.lanes.set(name, this.width + (gap * share(name)) / 2);
      this.width += gap * share(name);
    }
    for (const actor of actors) if (!this.lanes.has(actor)) this.lanes.set(actor, this.lanes.get("clients"));
    this.width += 12;
  }

  laneNames() {
    const labels = this.names.map((name) => {
      const label = element("span", this.film.servers.includes(name) ? "" : "client", name);
      label.style.left = `${this.lanes.get(name)}px`;
      return label;
    });
    return element("div", "lane-names", ...labels);
  }

  y = (index) => (index + 0.5) * ROW;

  /** A band behind each node for as long as any link to or from it is cut. */
  drawPartitions() {
    const changes = [[-1, this.film.cut]];
    this.film.frames.forEach((frame, index) => frame.cut && changes.push([index, frame.cut]));
    changes.forEach(([start, links], n) => {
      const height = this.y(changes[n + 1]?.[0] ?? this.rows.length) - this.y(start);
      for (const [left, right] of this.sidesOf(links)) {
        shape(this.svg, "rect", "cut", { x: left - 13, y: this.y(start), width: right - left + 26, height, rx: 6 });
      }
    });
  }

  /** Neighbouring lanes share a band if the same links of theirs are cut. */
  sidesOf(links) {
    const sides = [];
    let previous = "";
    for (const server of this.film.servers) {
      const lost = links.filter((link) => link.includes(server)).map((link) => link.map((end) => (end === server ? "" : end)));
      const signature = lost.sort().join(" "), x = this.lanes.get(server);
      if (signature && signature === previous) sides.at(-1)[1] = x;
      else if (signature) sides.push([x, x]);
      previous = signature;
    }
    return sides;
  }

  drawLife(actor) {
    const x = this.lanes.get(actor), isServer = this.film.servers.includes(actor);
    const styleOf = (state) => (!isServer ? "client" : !state?.memory ? "down" : state.memory.leads ? "leads" : "");
    let style = styleOf(this.film.before[actor]), since = -1, state = this.film.before[actor];
    const drawUntil = (index) => shape(this.svg, "path", `life ${style}`, { d: `M${x} ${this.y(since)}V${this.y(index)}` });
    this.film.frames.forEach((frame, index) => {
      if (frame.actor === actor && frame.state) state = frame.state;
      if (styleOf(state) !== style) {
        drawUntil(index);
        [style, since] = [styleOf(state), index];
      }
      if (style === "leads" && (index - since) % ROWS_PER_TAG === 0 && state.memory.term !== null) {
        this.tags.push([x, this.y(Math.min(index + 0.5, this.rows.length - 1)), `term ${state.memory.term}`]);
      }
    });
    drawUntil(this.rows.length);
  }

  /** The arrow that ends at this step, and stubs for what it sent that never arrives. */
  drawMessages(frame, index) {
    const x = this.lanes.get(frame.actor), y = this.y(index);
    for (const receiver of frame.unreceived) {
      const way = (this.lanes.get(receiver) ?? this.width) - x;
      this.drawArrow("flying", x, y, x + Math.sign(way) * (16 + Math.abs(way) * 0.12), y + 13, 0);
    }
    if (!frame.sender) return null;
    const isDrop = frame.kind === "drop";
    const from = [this.lanes.get(frame.sender), this.y(frame.sent_at)];
    return this.drawArrow(isDrop ? "dropped" : "", ...from, this.glyphX(frame), y, isDrop ? 0 : 6, !isDrop);
  }

  drawArrow(className, x1, y1, x2, y2, short, hasHead = true) {
    const angle = Math.atan2(y2 - y1, x2 - x1);
    const back = (by, turn = 0) => `${x2 - by * Math.cos(angle + turn)} ${y2 - by * Math.sin(angle + turn)}`;
    const spread = 3 / (short + 7), head = `M${back(short + 7, spread)}L${back(short)}L${back(short + 7, -spread)}`;
    return shape(this.svg, "path", `arrow ${className}`, { d: `M${x1} ${y1}L${back(short)}${hasHead ? head : ""}` });
  }

  /** A dropped message stops short of its receiver. */
  glyphX(frame) {
    const x = this.lanes.get(frame.actor);
    return frame.kind === "drop" ? x + 13 * Math.sign(this.lanes.get(frame.sender) - x) : x;
  }

  drawGlyph(frame, index) {
    if (!this.lanes.has(frame.actor)) return;
    shape(this.svg, "path", `glyph ${frame.kind}`, { d: `M${this.glyphX(frame)} ${this.y(index)}${GLYPHS[frame.kind] ?? DOT}` });
  }

  select(index) {
    for (const each of this.selected ?? []) each?.classList.remove("current");
    this.selected = [this.rows[index], this.arrows[index]];
    for (const each of this.selected) each?.classList.add("current");
    const { box } = this, y = this.y(index);
    box.scrollTop = clamp(box.scrollTop, y + 4 * ROW - box.clientHeight, y - 3 * ROW);
  }
}
