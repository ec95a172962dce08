import csv
import json

import edn_format

from raftlab import check
from raftlab.checker.formats.edn import read_edn

from .test_formats import plain
from .writing import HISTORIES, needs_histories

pytestmark = needs_histories


def test_every_known_verdict_and_model():
    with (HISTORIES / "expected.tsv").open() as table:
        rows = list(csv.DictReader(table, delimiter="\t"))
    assert rows
    for row in rows:
        initial = json.loads(row["initial"]) if row["initial"] else ...
        result = check(HISTORIES / row["path"], initial=initial, max_steps=100_000)
        assert (result.verdict, result.model) == (row["verdict"], row["model"]), row["path"]
        evidence = result.order if result else result.excerpt
        again = check(evidence, row["model"], initial=initial) if evidence else result
        assert again.verdict == row["verdict"], row["path"]


def test_real_edn_reads_as_edn_format_reads_it():
    paths = sorted(HISTORIES.glob("knossos/*/bad/*.edn"))
    assert paths
    for path in paths:
        ours = [form for _, form in read_edn([path.read_text()], unwrap=False)]
        assert ours == plain(edn_format.loads_all(path.read_text())), path
