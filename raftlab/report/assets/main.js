// Unpacks the data, and ties the parts of the page to the keyboard and to each other.

class Stepper {
  constructor() {
    byId("step-back").onclick = () => this.go(this.index - 1);
    byId("step-on").onclick = () => this.go(this.index + 1);
    byId("step-slider").oninput = (event) => this.go(+event.target.value);
    addEventListener("keydown", (event) => this.onKey(event));
  }

  show(film) {
    this.film = film;
    document.querySelector(".stage").hidden = byId("all-state").hidden = !film.frames.length;
    byId("window-note").textContent = film.note;
    if (!film.frames.length) return;
    this.diagram = new Diagram(film, (index) => this.go(index));
    byId("step-slider").max = film.frames.length - 1;
    this.go(film.broken ?? openingOf(film.frames));
  }

  go(index) {
    const { frames, first, total } = this.film;
    this.index = byId("step-slider").value = index = clamp(index, 0, frames.length - 1);
    byId("step-number").textContent = `step ${grouped(first + index)} of ${grouped(total)} · ${duration(frames[index].time_us * 1000)}`;
    byId("step-detail").textContent = frames[index].detail;
    this.diagram.select(index);
    showNodes(this.film, index);
  }

  onKey(event) {
    const { frames } = this.film, isModified = event.altKey || event.ctrlKey || event.metaKey;
    if (event.defaultPrevented || isModified || !frames.length || event.target.matches("select")) return;
    const moves = { ArrowLeft: -1, ArrowRight: 1, k: -1, j: 1 };
    // These scroll the page, unless the reader is in the diagram.
    if (event.target === byId("diagram")) Object.assign(moves, { ArrowUp: -1, ArrowDown: 1, Home: -Infinity, End: Infinity });
    const move = moves[event.key];
    if (!move) return;
    event.preventDefault();
    let index = this.index + move;
    while (event.shiftKey && frames[index] && !frames[index].notable) index += move;
    this.go(index);
  }
}

/** With no broken step at hand: where a stall began, or else where a node first leads. */
function openingOf(frames) {
  const healing = document.body.matches(".invalid") ? frames.findLastIndex((frame) => frame.kind === "heal") : -1;
  return healing >= 0 ? healing : frames.findIndex((frame) => frame.state?.memory?.leads);
}

async function unpack() {
  const packed = atob(byId("data").textContent), bytes = new Uint8Array(packed.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = packed.charCodeAt(i);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
}

const takes = await unpack();
const timeline = byId("timeline") && new Timeline(), stepper = byId("diagram") && new Stepper();

function showTake(number) {
  for (const button of document.querySelectorAll("[data-take]")) button.ariaPressed = +button.dataset.take === number;
  timeline?.show(takes[number].history, takes[number].film?.clients ?? {});
  stepper?.show(takes[number].film);
}

for (const button of document.querySelectorAll("[data-take]")) button.onclick = () => showTake(+button.dataset.take);
for (const line of document.querySelectorAll("#story li")) {
  const { first, frames } = takes[0].film, index = line.dataset.step - first;
  if (!frames[index]) line.firstElementChild.removeAttribute("href");
  else line.onclick = () => {
    showTake(0);
    stepper.go(index);
  };
}
byId("copy")?.addEventListener("click", async ({ target }) => {
  getSelection().selectAllChildren(byId("command"));
  target.textContent = await navigator.clipboard.writeText(byId("command").textContent).then(() => "Copied", () => "Selected");
});
if (Number.isInteger(takes[0].film?.broken)) showMoment(takes[0].film);
const story = byId("story");
if (story && story.scrollHeight > story.clientHeight) {
  story.scrollTop = story.scrollHeight; // the ending is what matters most
  byId("story-start").hidden = false;
  byId("story-start").onclick = () => story.scrollTo({ top: 0 });
}
showTake(0);
if (byId("charts")) new Charts(takes.at(-1).history);
document.body.dataset.ready = "";
