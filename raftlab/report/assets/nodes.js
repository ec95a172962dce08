// Each server's state after a step: a card beside the diagram, and a table of every field.

const SIDES = { memory: "In memory (volatile)", disk: "On disk (durable)" };
const MOST_OPEN_CARDS = 3;

/** Every server's state after the frame at `index`. */
function statesAfter(film, index) {
  const states = { ...film.before };
  for (const frame of film.frames.slice(0, index + 1)) if (frame.state) states[frame.actor] = frame.state;
  return states;
}

const roleOf = (state) => (state?.memory ? (state.memory.role ?? "up") : state ? "down" : "not started");

/** For the first screen: each server's role and term at the step where the property breaks. */
function showMoment(film) {
  const states = Object.entries(statesAfter(film, film.broken)).sort();
  byId("moment").hidden = !states.some(([, state]) => roleOf(state) !== "up");
  for (const [name, state] of states) {
    const term = state.memory && state.memory.term !== null ? `, term ${state.memory.term}` : "";
    byId("moment").append(element("b", state.memory?.leads ? "role leads" : "role", `${name} ${roleOf(state)}${term}`));
  }
}

function showNodes(film, index) {
  const now = statesAfter(film, index), before = statesAfter(film, index - 1), actor = film.frames[index].actor;
  const cut = film.frames.slice(0, index + 1).findLast((frame) => frame.cut)?.cut ?? film.cut;
  const matters = (name) => [actor, film.frames[index].sender].includes(name) || now[name]?.memory?.leads;
  const cards = film.servers.map((name) => {
    const card = nodeCard(name, now[name], before[name], name === actor, cut);
    card.open = film.servers.length <= MOST_OPEN_CARDS || Boolean(matters(name));
    return card;
  });
  const hasLog = Object.values(now).some((state) => state.memory?.log?.length);
  const key = "A box is a log entry: its term, above its index. Solid ones are known to be committed. ";
  const box = byId("nodes"), acting = cards[film.servers.indexOf(actor)];
  box.replaceChildren(...cards, element("p", "hint", hasLog ? key : "", "What this step changed is highlighted, and ≠ marks where the disk differs from memory."));
  if (acting) box.scrollTop = clamp(box.scrollTop, acting.offsetTop + acting.offsetHeight - box.clientHeight, acting.offsetTop);
  byId("state-table").style.setProperty("--servers", film.servers.length);
  byId("state-table").replaceChildren(...Object.keys(SIDES).flatMap((side) => stateRows(film.servers, side, now, before)));
}

function nodeCard(name, state, before, isActing, cut) {
  const memory = state?.memory;
  const title = element("summary", "", element("b", "", name), element("span", memory?.leads ? "role leads" : "role", roleOf(state)));
  if (memory && memory.term !== null) title.append(element("span", "term", `term ${memory.term}`));
  const unheard = cut.filter(([, to]) => to === name).map(([from]) => from).sort();
  if (memory?.log?.length) title.append(element("span", "log-end", `log to ${memory.log.at(-1)[0]}`));
  if (unheard.length) title.append(element("small", "", `cannot hear ${unheard.join(", ")}`));
  const card = element("details", `card node${memory ? "" : state ? " down" : " absent"}${isActing ? " acting" : ""}`, title);
  card.dataset.node = name;
  if (state) card.append(element("div", "sides", ...Object.keys(SIDES).map((side) => cardSide(side, state, before))));
  return card;
}

function cardSide(side, state, before) {
  const view = state[side], earlier = before?.[side], box = element("div", side, element("h4", "", SIDES[side]));
  if (!view) {
    box.append(element("p", "", side === "memory" ? "Lost: the node is down." : state.disk_problem));
    return box;
  }
  const factsOf = (each) => ({ ...each.facts, ...(side === "memory" && each.volatile) });
  const differs = (field) => side === "disk" && state.memory && state.memory.facts[field] !== view.facts[field];
  const pairs = Object.entries(factsOf(view)).flatMap(([field, value]) => [
    element("dt", "", field),
    element("dd", "", element("span", earlier && factsOf(earlier)[field] !== value ? "changed" : "", value), differs(field) ? element("b", "differs", " ≠") : ""),
  ]);
  box.append(element("dl", "fields", ...pairs));
  if (view.log) box.append(logStrip(view.log, earlier?.log ?? view.log));
  return box;
}

function logStrip(log, earlier) {
  const entries = log.map(([index, term, committed, text]) => {
    const entry = element("span", committed ? "entry committed" : "entry", element("b", "", term), element("small", "", index));
    entry.classList.toggle("changed", !earlier.some((old) => old[0] === index && old[1] === term));
    entry.title = `entry ${index}, term ${term}: ${text}`;
    return entry;
  });
  return element("div", "log", log.length ? (log[0][0] > 1 ? "…" : "") : "no entries", ...entries);
}

function stateRows(servers, side, now, before) {
  const fieldsOf = (states, name) => states[name]?.[side]?.fields ?? {};
  const fields = new Set(servers.flatMap((name) => Object.keys(fieldsOf(now, name))));
  const cell = (name, field) => {
    const value = fieldsOf(now, name)[field];
    return element("td", value === fieldsOf(before, name)[field] ? "" : "changed", value ?? "");
  };
  const row = (field) => element("tr", "", element("th", "", field), ...servers.map((name) => cell(name, field)));
  const head = element("tr", "", ...[SIDES[side], ...servers].map((text) => element("th", "", text)));
  return [element("thead", "", head), element("tbody", side, ...[...fields].map(row))];
}
