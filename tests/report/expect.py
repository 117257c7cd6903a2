"""expect.py SCENE REPORT: checks the records of a scene of job.c on 3 ranks."""

import json
import sys

scene, path = sys.argv[1:]
with open(path) as lines:
    records = [json.loads(line) for line in lines]
files = {record["file"]: record for record in records}


def rows(name):
    return {(row["name"], row["writing"]): row for row in files[name]["datasets"]}


def paths():
    record, found = files["paths.h5"], rows("paths.h5")
    assert (record["closed"], record["ranks"], record["nodes"]) == (True, 3, 1)
    assert {key: (row["counts"]["bytes"], row["paths"]) for key, row in found.items()} == {
        ("/direct", True): (600000, {"direct/long-runs": 3}),
        ("/exchange", True): (12000, {"exchange/short-runs": 3}),
        ("/filtered", True): (12000, {"exchange/filtered": 3}),
        ("/journal", True): (12000, {"journal/filtered": 3}),
        ("/independent", True): (1200, {"independent/asked": 3}),
        ("/single", True): (5600, {"single/one-rank": 3}),
        ("/single", False): (240, {"direct/long-runs": 3}),
    }
    for name in "/filtered", "/journal":
        counts = found[name, True]["counts"]
        assert (counts["chunks"], counts["chunk_bytes"]) == (6, 12000)
        assert counts["stored_bytes"] == counts["written_bytes"] < 1000
    assert found["/independent", True]["counts"]["writes"] == 300
    assert found["/single", True]["largest"] == {"rank": 1, "value": 5600}
    assert {name: row["counts"]["calls"] for name, row in record["operations"].items() if name != "other"} == {
        "open": 3,
        "flush": 3,
        "close": 3,
    }
    assert record["operations"]["flush"]["counts"]["syncs"] >= 3
    parts = [*record["datasets"], *record["operations"].values()]
    for phase, seconds in record["total"]["phases"].items():
        assert abs(seconds - sum(row["phases"].get(phase, 0) for row in parts)) < 1e-6
    assert 0 < record["total"]["slowest"]["value"] <= record["total"]["seconds"]


def crowd():
    found = rows("crowd.h5")
    assert len(found) == 33
    assert found["/large", True]["largest"] == {"rank": 2, "value": 4 << 22}
    assert sum(row["counts"]["bytes"] for row in found.values()) == 600 * 12 + (4 << 22)
    assert all(row["counts"]["calls"] == 3 for (name, _), row in found.items() if name and name != "/large")


def outputs():
    found = {name: row["counts"] for (name, _), row in rows("outputs.h5").items()}
    assert len(found) == 33
    for axis in "xyz":
        assert (found[f"/t*_E2{axis}"]["calls"], found[f"/t*_E2{axis}"]["bytes"]) == (600, 200 * 12000)
    assert [found[f"/v{n}"]["calls"] for n in (1, 2, 3)] == [3, 3, 3]
    assert (found["/part*"]["calls"], found["/part*"]["bytes"]) == (6, 6 * (4 << 22))
    assert found[None]["bytes"] == 15 * 24000


def apart():
    assert [files[f"{name}.h5"]["ranks"] for name in ("even", "odd", "rank0", "rank1", "rank2")] == [2, 1, 1, 1, 1]
    assert len({files[f"rank{rank}.h5"]["process"]["pid"] for rank in range(3)}) == 3
    assert rows("rank2.h5")["/own", True]["paths"] == {"independent/serial": 1}


def retried():
    assert (
        rows("paths.h5")["/direct", True]["counts"]["retries"] == files["paths.h5"]["total"]["counts"]["retries"] == 2
    )


def hinted():
    assert files["hinted.h5"]["settings"] == {
        "H5KEEL_REPORT": "Hinted.jsonl",
        "H5KEEL_SYNC": "on",
        "H5KEEL_AGGREGATORS": "1",
        "H5KEEL_ROUND_SIZE": "2097152",
    }


globals()[scene]()
