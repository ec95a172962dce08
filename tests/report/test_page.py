"""The page in a real browser. `visit` also fails a test on any request or console message."""

import json
import shutil

import pytest
from playwright.sync_api import expect

HOSTILE = "</script><img src=x>"


def step_number(page):
    return int(page.inner_text("#step-number").split()[1])


def card(page, node, side=""):
    return " ".join(page.inner_text(f"[data-node={node}] {side}").split())


def write_history(path, operations, faults=()):
    """Each operation is over before the next begins, and each fault comes after the first."""
    events = []
    for process, f, value in operations:
        call = {"process": process, "f": f, "key": HOSTILE}
        events.append({**call, "type": "invoke", "value": None if f == "read" else value})
        events.append({**call, "type": "ok", "value": value})
    events[2:2] = [{"process": "nemesis", "type": "info", "f": f, "value": HOSTILE} for f in faults]
    path.write_text(
        "".join(json.dumps({**e, "time": i * 10**6}) + "\n" for i, e in enumerate(events))
    )
    return path


def ink_count(page, canvas, colour):
    """How many of the canvas's pixels have exactly that colour of the theme."""
    return page.evaluate(
        """([id, name]) => {
          const canvas = document.getElementById(id);
          const hex = getComputedStyle(canvas).getPropertyValue(name).slice(1);
          const [r, g, b] = hex.match(/../g).map((byte) => parseInt(byte, 16));
          const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
          copy.drawImage(canvas, 0, 0);
          const { data } = copy.getImageData(0, 0, canvas.width, canvas.height);
          const solid = (0xff << 24) | (b << 16) | (g << 8) | r;
          return new Int32Array(data.buffer).filter((pixel) => pixel === solid).length;
        }""",
        [canvas, colour],
    )


def test_the_first_screen_explains_the_double_election(visit, double_election):
    page = visit(double_election / "report.html")
    for selector, text in {
        "#verdict": "invalid",
        "#promise": "at most one leader",
        "#message": "both elected in term 1",
        "#story .broken": "becomes leader of term 1",
        "#command": f"raftlab replay {double_election}",
    }.items():
        expect(page.locator(selector)).to_contain_text(text)
        expect(page.locator(selector)).to_be_in_viewport()
    expect(page.locator("#moment .leads")).to_have_text(["n1 leader, term 1", "n2 leader, term 1"])


def test_state_follows_the_keyboard(visit, double_election):
    page = visit(double_election / "report.html")
    broken = step_number(page)
    assert "n1 leader term 1" in card(page, "n1")
    assert "n2 leader term 1" in card(page, "n2")
    page.keyboard.press("ArrowLeft")
    assert step_number(page) == broken - 1
    assert page.locator("#nodes .role.leads").count() == 1
    page.keyboard.press("ArrowRight")
    assert page.locator("#nodes .role.leads").count() == 2

    page.locator(".row", has_text="n3 loses power").click()
    assert "n3 down" in card(page, "n3")
    page.keyboard.press("ArrowLeft")
    assert "voted for n" in card(page, "n3", ".memory").replace("none", "")
    assert "voted for none ≠" in card(page, "n3", ".disk")
    page.keyboard.press("Shift+ArrowRight")
    page.keyboard.press("Shift+ArrowRight")
    assert "voted for none" in card(page, "n3", ".memory")
    page.click("#all-state summary")
    expect(page.locator("#state-table .disk")).to_contain_text("Ballot(term=1, voted_for=none)")

    page.focus("#diagram")
    page.keyboard.press("Home")
    page.keyboard.press("ArrowUp")
    assert step_number(page) == 1
    page.click("#story .broken a")
    assert step_number(page) >= broken


def test_a_passing_campaign_shows_what_it_reached(visit, passing):
    page, results = (
        visit(passing / "report.html"),
        json.loads((passing / "results.json").read_text()),
    )
    expect(page.locator("#message")).to_contain_text("no proof")
    row = page.locator(".tally tr", has_text="partition")
    expect(row).to_contain_text(str(results["faults"]["partition"]))
    never = {kind for kind, count in results["reached"].items() if not count}
    assert set(page.locator(".never th").all_inner_texts()) == never
    assert ink_count(page, "charts", "--good") > 0
    assert ink_count(page, "charts", "--fault") > 0
    assert ink_count(page, "timeline", "--bad") == 0

    light = page.evaluate("getComputedStyle(document.body).backgroundColor")
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).not_to_have_css("background-color", light)
    page.evaluate("new Promise(requestAnimationFrame)")
    assert ink_count(page, "charts", "--good") > 0


def test_a_long_run_states_its_window(visit, raftlab, passing, tmp_path):
    folder = shutil.copytree(passing, tmp_path / "run")
    assert raftlab("report", folder, "--no-open", "--from-step", 200) == 0
    page = visit(folder / "report.html")
    expect(page.locator("#window-note")).to_contain_text("These are steps 200 to ")
    expect(page.locator(".row b").first).to_have_text("200")


def test_a_failing_campaign_opens_on_its_shrunk_run(visit, raftlab, tmp_path, monkeypatch):
    monkeypatch.setattr("raftlab.cli.run.CAMPAIGN_SECONDS", 0.5)
    hunt = ("--bug", "read-without-quorum", "--nemesis", "partition", "--nodes", 3)
    assert raftlab("run", *hunt, "--seed", 1, "--jobs", 1, "--store", tmp_path / "store") == 1
    store = (tmp_path / "store").rename(tmp_path / "moved")
    assert len(list(store.glob("raft*/*/report.html"))) == 2
    assert raftlab("report", store / "latest", "--no-open") == 0
    page = visit(store / "latest" / "report.html")
    assert "-shrunk" in page.inner_text("#command")
    expect(page.locator("#steps [aria-pressed=true]")).to_contain_text("Shrunk run")
    for take in "01":
        page.click(f"#steps [data-take='{take}']")
        expect(page.locator(".row.current.broken")).to_contain_text("gets Answer")
        assert ink_count(page, "timeline", "--bad") > 0


def test_users_text_stays_text(visit, raftlab, tmp_path):
    operations = [(HOSTILE, "write", HOSTILE), (1, "write", "{{ 7 * 7 }}"), (2, "read", HOSTILE)]
    history = write_history(tmp_path / "<img src=y>.jsonl", operations, [f"start-{HOSTILE}"])
    assert raftlab("check", history, "--report", tmp_path / "page.html") == 1
    page = visit(tmp_path / "page.html")
    for selector in "#message", ".clash-row.culprit", "#faults-at-clash", "#timeline-readout":
        assert HOSTILE in page.inner_text(selector)
    assert "{{ 7 * 7 }}" in page.inner_text("#clash")
    assert "<img src=y>" in page.inner_text("header")
    page.hover("#charts", position={"x": 1000, "y": 8})
    assert HOSTILE in page.inner_text("#charts-readout")
    assert page.locator("img").count() == 0


OWN_PROTOCOL = f"""
from raftlab.nemesis.protocol import Protocol
from raftlab.node.contract import Node

class Grumpy(Node):
    def on_start(self, records, parts):
        self.motto, self.patience = {HOSTILE!r}, float("inf")
        self.set_timer("temper", 1)

    def on_timer(self, name):
        raise ValueError(self.motto)

GRUMPY = Protocol(name="grumpy", server=Grumpy)
CARELESS = Protocol(name="careless", server=Grumpy, glance=lambda node: 1 / 0)
"""


@pytest.mark.parametrize(
    ("name", "facts"),
    [("GRUMPY", f"motto {HOSTILE} patience inf"), ("CARELESS", "glance raised ZeroDivisionError")],
)
def test_a_users_own_protocol_gets_the_same_page(visit, raftlab, tmp_path, name, facts):
    (tmp_path / "grumpy.py").write_text(OWN_PROTOCOL)
    protocol = f"{tmp_path / 'grumpy.py'}:{name}"
    assert raftlab("run", "--protocol", protocol, "--jobs", 1, "--store", tmp_path) == 1
    page = visit(tmp_path / "latest" / "report.html")
    for selector in "#message", "#details", "#story", ".row.broken":
        assert HOSTILE in page.inner_text(selector)
    page.keyboard.press("ArrowLeft")
    assert facts in " ".join(page.inner_text("#nodes").split())
    assert page.locator("img").count() == 0


@pytest.mark.parametrize("time", [None, "noon", 5])
def test_a_history_needs_no_useful_times(visit, raftlab, tmp_path, time):
    events = [
        {"process": 0, "type": t, "f": "write", "value": 1, "time": time} for t in ("invoke", "ok")
    ]
    (tmp_path / "history.json").write_text(json.dumps(events))
    assert raftlab("check", tmp_path / "history.json", "--report", tmp_path / "page.html") == 0
    page = visit(tmp_path / "page.html")
    assert ink_count(page, "timeline", "--good-wash") > 0
    assert page.locator("#charts").count() == (time == 5)


def test_a_run_that_no_longer_replays_keeps_its_verdict(visit, raftlab, double_election, tmp_path):
    folder = shutil.copytree(double_election, tmp_path / "run")
    schedule = folder / "schedule.jsonl"
    schedule.write_text(schedule.read_text().replace('"digest":', '"digest":1', 1))
    assert raftlab("report", folder, "--no-open") == 0
    page = visit(folder / "report.html")
    expect(page.locator("#verdict")).to_contain_text("invalid")
    expect(page.locator(".remark")).to_contain_text("does not replay")
    expect(page.locator("#diagram")).to_be_hidden()
    page.keyboard.press("ArrowRight")
