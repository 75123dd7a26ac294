"""Checks the Trace Event JSON of the corpus's models against its schema, and that its events fit together.

    trace_events.py OPSCOPE MODELS [NAME...]

Each model is exported with no run, run on the reference with repeats, and compared on oneDNN.
"""

import json
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from jsonschema import Draft202012Validator
from referencing import Registry, Resource

SCHEMAS = Path(__file__).parents[2] / "resources" / "schemas"
MODELS = ["control-flow", "unet", "lstm-tagger", "resnet18-dynamo", "bert-dynamic"]


def require(holds, what):
    if not holds:
        raise ValueError(what)


def make_validator():
    schemas = {name: json.loads((SCHEMAS / name).read_text()) for name in ("trace-event.json", "common.json")}
    Draft202012Validator.check_schema(schemas["trace-event.json"])
    registry = Registry().with_resources((name, Resource.from_contents(schema)) for name, schema in schemas.items())
    return Draft202012Validator(schemas["trace-event.json"], registry=registry)


def check_nesting(slices, convert):
    """`convert` is what a reader does to a start and to a duration before it adds them."""
    tracks = defaultdict(list)
    for event in sorted(slices, key=lambda event: (event["ts"], -event["dur"])):
        start = convert(event["ts"])
        end = start + convert(event["dur"])
        ends = tracks[event["pid"], event["tid"]]
        while ends and ends[-1] <= start:
            ends.pop()
        require(start < end and (not ends or end <= ends[-1]), f"this slice does not nest: {event}")
        ends.append(end)


def check_pairs(starts, ends):
    require(sorted(event["id"] for event in ends) == sorted({event["id"] for event in starts}), "ids do not pair up")
    require(len(starts) == len(ends), "an id is used twice")
    by_id = {event["id"]: event for event in starts}
    for end in ends:
        start = by_id[end["id"]]
        require(start["ts"] < end["ts"] and start["name"] == end["name"], f"{start} does not fit {end}")


def check(path, validator):
    document = json.loads(path.read_text(encoding="utf-8"), parse_constant=lambda word: require(False, word))
    validator.validate(document)
    phases = defaultdict(list)
    for event in document["traceEvents"]:
        phases[event["ph"]].append(event)
    require(all(phases[phase] for phase in "XCbs"), "slices, counters, lifetimes or flows are missing")
    check_nesting(phases["X"], float)
    check_nesting(phases["X"], lambda microseconds: int(microseconds * 1000))
    check_pairs(phases["s"], phases["f"])
    check_pairs(phases["b"], phases["e"])
    return f"{len(phases['X'])} slices, {len(phases['s'])} flows, {len(phases['b'])} lifetimes"


def main():
    opscope, models = sys.argv[1], Path(sys.argv[2])
    if not models.is_dir():
        print(f"Skipped the Trace Event exports: {models} is not there.")
        return
    validator = make_validator()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "trace.json"
        for name in sys.argv[3:] or MODELS:
            traced = ["--inputs", str(models / name / "inputs.npz"), "--threads", "1", "--trace"]
            for command, flags in {"export": ["-o"], "run": ["--repeat", "3", *traced], "compare": traced}.items():
                words = [opscope, command, str(models / name / "model.onnx"), *flags, str(path)]
                subprocess.run(words, check=True, stdout=subprocess.DEVNULL)
                print(f"{name}, {command}: {check(path, validator)}")
                path.unlink()


if __name__ == "__main__":
    main()
