import io
import json
import random
from collections.abc import Mapping, Sequence

import edn_format
import pytest

from raftlab import BadHistory, check
from raftlab.checker.formats import reader
from raftlab.checker.formats.edn import read_edn
from raftlab.checker.values import freeze

from .writing import in_turn

STALE = in_turn(("write", 1), ("cas", [1, 2]), ("read", 1))
JSON_LINES = [json.dumps(event) for event in STALE]
FIELDS = [
    (e["process"], e["type"], e["f"], json.dumps(e["value"]).replace("null", "nil")) for e in STALE
]
MAPS = ["{{:process {}, :type :{}, :f :{}, :value {}}}".format(*fields) for fields in FIELDS]
BARE_LOG = ["{}\t:{}\t:{}\t{}".format(*fields) for fields in FIELDS]
LOG = [f"INFO  jepsen.util - {line}" for line in BARE_LOG]
TEXTS = {
    "JSON Lines": "\n".join(JSON_LINES),
    "JSON array": "[" + ",\n".join(JSON_LINES) + "]",
    "EDN maps": "\n".join(MAPS),
    "EDN vector": "[" + ' ; a comment with ] and "\n'.join(MAPS) + "]",
    "EDN list": "(" + " #_{:process 9}\n".join(MAPS) + ")",
    "EDN records": "\n".join(f"#jepsen.history.Op{line}" for line in MAPS),
    "log": "\n".join(LOG),
    "bare log": "\n".join(f"{line}\tan error's text" for line in BARE_LOG),
    "new log": "\n".join(
        f"2024-01-01 10:00:00,123{{GMT}}\tINFO\t[jepsen worker 0] jepsen.print: {line}"
        for line in BARE_LOG
    ),
}


def check_text(text, *arguments):
    data = text if isinstance(text, bytes) else text.encode()
    return check(io.BytesIO(data), *arguments)


def plain(form):
    if isinstance(form, edn_format.Keyword | edn_format.Symbol):
        return form.name
    if isinstance(form, Mapping):
        return {plain(key): plain(value) for key, value in form.items()}
    if isinstance(form, frozenset):
        return {plain(item) for item in form}
    if isinstance(form, Sequence) and not isinstance(form, str):
        return [plain(item) for item in form]
    return form


@pytest.mark.parametrize("name", TEXTS)
@pytest.mark.parametrize("chunk_characters", [1, 1000])
def test_every_format_gives_the_same_lines(name, chunk_characters, monkeypatch):
    monkeypatch.setattr(reader, "_CHUNK_CHARACTERS", chunk_characters)
    assert check_text(TEXTS[name]).message == check(STALE).message


@pytest.mark.parametrize("name", TEXTS)
def test_a_byte_order_mark_crlf_and_blank_lines_change_nothing(name):
    result = check_text("\ufeff\r\n" + TEXTS[name].replace("\n", "\r\n \r\n") + "\r\n")
    assert [op.line for op in result.excerpt] == [2, 6, 10]


@pytest.mark.parametrize("name", [name for name in TEXTS if name != "bare log"])
def test_a_cut_off_file_is_refused_with_its_line(name):
    with pytest.raises(BadHistory) as refusal:
        check_text(TEXTS[name][: TEXTS[name].rindex("read")])
    assert refusal.value.line == 6


def test_a_whole_log_may_hold_other_messages():
    chatter = [
        "INFO  jepsen.core - Worker 0 starting",
        "WARN [2017-03-30 12:00:00,000] jepsen worker 1 - jepsen.core Process 1 crashed",
        "java.net.SocketTimeoutException: Read timed out",
        "\tat java.net.SocketInputStream.read(SocketInputStream.java:150)",
        "INFO  jepsen.util - Relative time begins now",
        "INFO  jepsen.util - :nemesis\t:info\t:start\tcut off {n1 [n2",
    ]
    assert [op.line for op in check_text("\n".join(chatter + LOG)).excerpt] == [7, 9, 11]


def test_nemesis_events_and_extra_fields_are_ignored():
    noise = '{"process": "nemesis", "type": "invoke", "f": "kill"}\n{"process": "nemesis"}\n'
    result = check_text(noise + TEXTS["JSON Lines"].replace("}", ', "node": {"a": [1]}}'))
    assert (result.verdict, len(result.operations)) == ("invalid", 3)


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("", None, "no events"),
        (" \n[]\n", None, "no events"),
        ("; only a comment", None, "no events"),
        ("hello", 1, "expected JSON, EDN or a Jepsen log line"),
        (f"{LOG[0]}\nnonsense\n{LOG[1]}", 2, "expected JSON"),
        (f"{LOG[0]}\nINFO  jepsen.ut", 2, "expected JSON"),
        (LOG[2][:-1], 1, "cut off"),
        pytest.param(f"{'9' * 5000} :invoke :read nil", 1, "expected JSON", id="huge process"),
        (f"{JSON_LINES[0]}\n[1]", 2, "not an event"),
        (f"[{JSON_LINES[0]},\n{{oops}},\n{JSON_LINES[1]}]", 2, "malformed"),
        (JSON_LINES[0].replace("invoke", "begin"), 1, "begin"),
        (JSON_LINES[0].encode().replace(b"write", b"\xff"), 1, "not UTF-8"),
        (JSON_LINES[1], 1, "with no call"),
        (f"{MAPS[0]}\n\n{MAPS[0]}", 3, "while its call on line 1 is open"),
        (f"{MAPS[0]}\n{MAPS[1].replace('write', 'read')}", 2, "but its call on line 1"),
        (f"{MAPS[0]}\n{MAPS[2].replace('cas', 'frob')}", 2, 'no operation "frob"'),
        (MAPS[2].replace("[1, 2]", "7"), 1, "cas needs [old, new]"),
        ("{:process 0 :type :invoke}", 1, "name of an operation"),
        ('{:a "two\nlines"\n:b}', 3, "no value"),
        ("[{:a 1}\n)", 2, "unexpected )"),
        ('\n{:a "open', 2, "cut off"),
        ("{:a 1x2}", 1, "not a number"),
    ],
)
def test_bad_input_names_its_line_and_cause(text, line, cause):
    with pytest.raises(BadHistory) as refusal:
        check_text(text)
    assert refusal.value.line == line
    assert cause in refusal.value.cause


@pytest.mark.parametrize("name", ["JSON Lines", "JSON array", "EDN maps", "log"])
def test_nesting_is_limited(name):
    def nested(depth):
        return TEXTS[name].replace("[1, 2]", f"[1, {'[' * depth}{']' * depth}]")

    assert check_text(nested(90)).verdict == "invalid"
    for depth in 110, 100_000:
        with pytest.raises(BadHistory, match="line 3: values are nested more than 100 deep"):
            check_text(nested(depth))


def random_form(rng, depth=0):
    scalars = [
        None,
        rng.random() < 0.5,
        rng.randint(-(10**25), 10**25),
        rng.uniform(-1e6, 1e6),
        edn_format.Keyword(rng.choice(["a", "a.b/c-d", "ok?"])),
        "".join(rng.choices('a"\\\n\t;,]} #é', k=rng.randrange(6))),
    ]
    if depth == 3 or rng.random() < 0.3:
        return rng.choice(scalars)
    items = [random_form(rng, depth + 1) for _ in range(rng.randrange(4))]
    return rng.choice([items, tuple(items), dict(zip(scalars, items, strict=False)), {*scalars}])


def test_edn_reads_as_edn_format_reads_it():
    rng = random.Random(0)
    for _ in range(150):
        text = edn_format.dumps(random_form(rng))
        [(_, ours)] = read_edn([text], unwrap=False)
        assert freeze(ours) == freeze(plain(edn_format.loads(text))), text


def test_edn_that_clojure_prints():
    text = r'[12N 1.5M 1/2 \a \space ##Inf #inst "x" #object[T 0x1f "y"] #_ #_ 1 2 "\ud83d\ude00"]'
    [(_, form)] = read_edn([text], unwrap=False)
    assert form == [12, 1.5, 0.5, "a", " ", float("inf"), "x", ["T", 31, "y"], "\U0001f600"]


def test_regular_expressions_and_vars_in_an_exception_are_values():
    [(_, form)] = read_edn([r"""{:re #"a\d\"" :var #'a/b :quote \"}"""])
    assert form == {"re": r"a\d\"", "var": "#'a/b", "quote": '"'}
