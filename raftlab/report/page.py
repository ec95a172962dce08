"""What a report holds, and how that becomes one self-contained file."""

import json
import zlib
from base64 import b64encode
from collections.abc import Mapping, Sequence
from hashlib import sha256
from math import log1p
from pathlib import Path
from typing import Any, NamedTuple

import attrs
import jinja2
from markupsafe import Markup

from raftlab.report.clash import Bar

ASSETS = Path(__file__).parent / "assets"
STYLES = ("page.css", "steps.css")
SCRIPTS = ("common.js", "timeline.js", "charts.js", "diagram.js", "nodes.js", "main.js")


class StoryLine(NamedTuple):
    text: str
    step: int  # the number of its last step
    style: str  # "broken" where the property breaks, "dull" where nothing comes of it


@attrs.frozen(kw_only=True)
class Take:
    """One run on the page. A failure has two: the shrunk run, and then the one that was found."""

    name: str = ""
    history: Mapping[str, Any]
    clash: Sequence[Bar] = ()
    film: Mapping[str, Any] | None = None
    story: Sequence[StoryLine] = ()

    @property
    def faults_at_clash(self) -> list[str]:
        """Those in force while the impossible operation was open, unless a story tells of them."""
        history, culprit = self.history, self.history["culprit"]
        if culprit is None or self.story:
            return []
        call, ret = history["call"][culprit], history["ret"][culprit]
        during = [f for f in history["faults"] if f["start"] < (ret or call) and f["end"] > call]
        return list(dict.fromkeys(f"{fault['kind']}: {fault['text']}" for fault in during))


@attrs.frozen(kw_only=True)
class Page:
    title: str
    verdict: str
    headline: str
    promise: str = ""  # the broken property, in plain words
    message: str
    details: str = ""
    cause: str = ""  # the planted bug, if one was on
    command: str = ""
    command_purpose: str = ""
    remarks: Sequence[str] = ()
    facts: Mapping[str, str]
    takes: Sequence[Take]
    clock: str = ""  # what the times mean
    tallies: Mapping[str, Mapping[str, int]] = attrs.Factory(dict)
    parameters: Mapping[str, str] = attrs.Factory(dict)

    def write(self, path: Path) -> None:
        templates = jinja2.Environment(
            loader=jinja2.FileSystemLoader(ASSETS),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        script, found = _inline(SCRIPTS), self.takes[-1]
        html = templates.get_template("page.html").render(
            page=self,
            has_operations=bool(found.history["call"]),
            has_times=bool(found.history["began"]),
            has_film=found.film is not None,
            data=_pack([{"history": take.history, "film": take.film} for take in self.takes]),
            style=_inline(STYLES),
            script=script,
            script_hash=b64encode(sha256(script.encode()).digest()).decode(),
            log1p=log1p,
        )
        path.write_text(html, encoding="utf-8", errors="backslashreplace")


def _inline(names: Sequence[str]) -> Markup:
    return Markup("\n".join((ASSETS / name).read_text(encoding="utf-8") for name in names))


def _pack(data: object) -> str:
    """Base64 has no character that could end the element around it, whatever users' text holds."""
    text = json.dumps(data, separators=(",", ":"))  # unlike msgspec, it takes lone surrogates
    return b64encode(zlib.compress(text.encode(), 3)).decode()
