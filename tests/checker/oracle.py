"""A brute-force judge that shares no code with the checker, and small histories to put to it."""

import json
import random

INITIAL = {
    "register": None,
    "kv": "",
    "counter": 0,
    "mutex": False,
    "set": (),
    "queue": (),
    "multi-register": (None, None),
}
REFUSED = object()


def perform(model, state, f, value):
    """(next state, answer) on the sequential object, or (REFUSED, None)."""
    match f:
        case "read" | "get":
            return state, list(state) if model == "set" else state
        case "write" | "put":
            return value, value
        case "delete":
            return "", value
        case "cas":
            return (value[1], value) if same(state, value[0]) else (REFUSED, None)
        case "add" if model == "set":
            return tuple(sorted({*state, value})), value
        case "remove":
            return tuple(sorted(set(state) - {value})), value
        case "add" | "append":
            return state + value, value
        case "acquire" | "release":
            return (not state, value) if state == (f == "release") else (REFUSED, None)
        case "enqueue":
            return (*state, value), value
        case "dequeue":
            return state[1:], state[0] if state else None
    cells, answer = list(state), []
    for kind, name, content in value:
        if kind == "write":
            cells[name] = content
        answer.append([kind, name, cells[name]])
    return tuple(cells), answer


def same(a, b):
    return json.dumps(a) == json.dumps(b)


def calls_of(events):
    """(call, return or None, f, value, answer) for all but failed operations."""
    calls, waiting = [], {}
    for position, event in enumerate(events):
        if event["type"] == "invoke":
            waiting[event["process"]] = [position, None, event["f"], event["value"], None]
            calls.append(waiting[event["process"]])
        elif event["type"] == "ok":
            waiting[event["process"]][1::3] = position, event["value"]
        elif event["type"] == "fail":
            calls.remove(waiting[event["process"]])
    return calls


def is_linearizable(model, events):
    """Try every order. The memo only skips repeats of the very same question."""
    calls, asked = calls_of(events), set()

    def completes(state, left):
        returns = [calls[i][1] for i in left if calls[i][1] is not None]
        if not returns:
            return True
        if (repr(state), left) in asked:
            return False
        asked.add((repr(state), left))
        for i in left:
            call, ret, f, value, answer = calls[i]
            if call < min(returns):
                after, expected = perform(model, state, f, value)
                legal = after is not REFUSED and (ret is None or same(answer, expected))
                if legal and completes(after, left - {i}):
                    return True
        return False

    return completes(INITIAL[model], frozenset(range(len(calls))))


def events_of(events, operations):
    """The part of an in-memory history that these operations make up."""
    lines = {line for op in operations for line in (op.line, op.return_line)}
    return [event for line, event in enumerate(events, 1) if line in lines]


def is_legal_order(model, events, positions):
    """Whether these calls, in this order, explain the history."""
    calls = {call[0]: call for call in calls_of(events)}
    required = {position for position, call in calls.items() if call[1] is not None}
    if len(set(positions)) < len(positions) or not required <= set(positions) <= set(calls):
        return False
    state, latest_call = INITIAL[model], -1
    for position in positions:
        _, ret, f, value, answer = calls[position]
        state, expected = perform(model, state, f, value)
        if state is REFUSED or (
            ret is not None and (ret < latest_call or not same(answer, expected))
        ):
            return False
        latest_call = max(latest_call, position)
    return True


def random_history(model, seed, max_operations=14):
    """Events of a real concurrent object that now and then slips back to an earlier state."""
    rng = random.Random(f"{model} {seed}")
    draw = _call_drawer(model, rng)
    clients = list(range(rng.randint(1, 6)))
    info_share, slip_share = rng.choice([0, 0.15, 0.4]), rng.choice([0, 0.2, 0.4, 0.6])
    states, events, running = [INITIAL[model]], [], {}
    left = rng.randint(2, max_operations)

    def take_effect(op):
        before = rng.choice(states[-4:]) if rng.random() < slip_share else states[-1]
        after, op["answer"] = perform(model, before, op["f"], op["value"])
        op["type"] = "fail" if after is REFUSED else "ok"
        if after is not REFUSED and not same(after, before):
            states.append(after)

    while left or running:
        slot = rng.randrange(len(clients))
        process, op = clients[slot], running.get(clients[slot])
        if op is None and left:
            left -= 1
            f, value = draw(states[-1])
            running[process] = {"f": f, "value": value}
            events.append({"process": process, "type": "invoke", "f": f, "value": value})
        elif op and rng.random() < info_share / 2:
            if rng.random() < 0.7:
                events.append({"process": process, "type": "info", "f": op["f"], "value": None})
            del running[process]
            clients[slot] += len(clients)
        elif op and "type" not in op:
            take_effect(op)
        elif op:
            del running[process]
            events.append(
                {"process": process, "type": op["type"], "f": op["f"], "value": op["answer"]}
            )
    return events


def _call_drawer(model, rng):
    unique, serial = rng.random() < 0.3, iter(range(1, 1000))
    pool = rng.choice([[0, 1], [0, 1, 2], [None, 1, True, "1"]])
    deltas = rng.choice([[1], [0, 1, 2, 3], [-1, 1, 2]])
    texts = rng.choice([["a", "b"], ["a", "b", "ab", ""]])
    functions = rng.choice(
        {
            "register": ["read write", "read write cas", "read write cas cas"],
            "kv": ["get put delete cas", "get append", "get get append append put delete cas"],
            "counter": ["add read"],
            "mutex": ["acquire release"],
            "set": ["add read", "add remove read"],
            "queue": ["enqueue dequeue"],
            "multi-register": ["txn"],
        }[model]
    ).split()

    def value():
        if model == "kv":
            return f"{next(serial)}," if unique else rng.choice(texts)
        if model == "counter":
            return rng.choice(deltas)
        if unique:
            return next(serial)
        return rng.choice(pool) if model == "register" else rng.randrange(len(pool))

    def step():
        name = rng.randrange(2)
        return ["read", name, None] if rng.random() < 0.5 else ["write", name, value()]

    def draw(state):
        f = rng.choice(functions)
        if f == "cas":
            return f, [state if rng.random() < 0.6 else value(), value()]
        if f == "txn":
            return f, [step() for _ in range(rng.randint(1, 3))]
        return f, value() if f in ("write", "put", "add", "remove", "append", "enqueue") else None

    return draw
