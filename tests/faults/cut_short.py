"""cut_short.py kill|power LOG FINAL START TRIALS H5KEEL JUDGE...: rebuild the files that a recorded job could have left.

LOG is from recording_disk.c, FINAL is the file that the job left and START the one that it began with.
`kill` stops after each page of each write. `power` stops before each sync and at the end, TRIALS times each, and
keeps a random part of the pages that their own process had not synced, in a random order.
Every JUDGE is a command to which `judge` is added, such as a build of outputs.c. It gets its own copy of every file,
and so does `H5KEEL check`. After a failure, left.h5 is the file as the job left it.
With --mend, the last JUDGE is h5keel. If the check finds a header of stock's half written, that judge gets the file as it
is, and the others get it after `H5KEEL mend`.
"""

import argparse
import random
import re
import shlex
import struct
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

WRITE, RESIZE, SYNC, PRINT, CUT = range(5)
PAGE = 4096


def events(log, length):
    """Yields (kind, process, offset, bytes), with writes cut at page edges. The file begins with `length` bytes."""
    at = 0
    while at < len(log):
        kind, process, offset, size = struct.unpack_from("=4Q", log, at)
        data, at = log[at + 32 : at + 32 + size], at + 32 + size
        if kind == RESIZE and offset < length:
            kind, length = CUT, offset
        elif kind in (WRITE, RESIZE):
            length = max(length, offset + size)
        while kind == WRITE and len(data) > (room := PAGE - offset % PAGE):
            yield kind, process, offset, data[:room]
            offset, data = offset + room, data[room:]
        yield kind, process, offset, data


def applied(image, changes):
    """A resize that lengthens the file is a write of nothing."""
    image = bytearray(image)
    for kind, _, offset, data in changes:
        if kind == CUT:
            del image[offset:]
        image.extend(bytes(max(0, offset + len(data) - len(image))))
        image[offset : offset + len(data)] = data
    return image


def after_kill(image, history, _trials):
    safe = None
    for number, event in enumerate(history):
        if event[0] == PRINT:
            safe = int(event[3])
        elif event[0] != SYNC:
            image = applied(image, [event])
            yield f"event {number}", image, safe


def after_power_loss(image, history, trials):
    safe, unsynced, chance = None, [], random.Random(1)
    for number, event in enumerate([*history, (SYNC, None, 0, b"")]):
        if event[0] == PRINT:
            # H5Fcreate is no flush.
            safe = int(event[3]) or None
            yield f"event {number}, with nothing unsynced", image, safe
        elif event[0] != SYNC:
            unsynced.append(event)
        else:
            for trial in range(trials if len(unsynced) > 1 else 1):
                kept = chance.sample(unsynced, chance.randint(min(1, len(unsynced)), len(unsynced)))
                yield f"event {number}, trial {trial}", applied(image, kept), safe
            # A coherent file system has one copy of a page, whoever wrote to it.
            pages = {offset // PAGE for _, process, offset, _ in unsynced if process == event[1]}
            # It also has one length, so a cut cannot reach the disk after the later writes of another process.
            pages |= {offset // PAGE for kind, _, offset, _ in unsynced if kind == CUT}
            image = applied(image, [change for change in unsynced if change[2] // PAGE in pages])
            unsynced = [change for change in unsynced if change[2] // PAGE not in pages]


def check(h5keel, *paths):
    return subprocess.run([h5keel, "check", "--data", *paths], capture_output=True, text=True, check=False)


def mend(h5keel, findings, history, paths):
    """Mends the files if the check's only faults are halves of writes that the job made across the edge of a page."""
    torn = [int(address) for address in re.findall(r"header at address (\d+) is half written", findings)]
    if not torn or f"with {len(torn)} fault" not in findings:
        return False
    crossing = {
        first[2]
        for first, second in pairwise(history)
        if first[0] == second[0] == WRITE and first[2] + len(first[3]) == second[2] and second[2] % PAGE == 0
    }
    if not crossing.issuperset(torn):
        return False
    for path in paths:
        subprocess.run([h5keel, "mend", path], stdout=subprocess.DEVNULL, check=True)
    return True


def await_verdicts(judges, what):
    for judge in judges:
        if judge.stdout.readline() != "sound\n":
            sys.exit(f"{shlex.join(judge.args)} rejects {what}")


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fault", choices=["kill", "power"])
    for name in ("log", "final", "start"):
        parser.add_argument(name, type=Path)
    parser.add_argument("trials", type=int)
    parser.add_argument("h5keel")
    parser.add_argument("judges", nargs="+", type=shlex.split)
    parser.add_argument("--most", type=int, help="judge a random sample of this many files")
    parser.add_argument("--relay", type=int, help="pass each copy on to this many more judges, and check it after each")
    parser.add_argument("--mend", action="store_true", help="mend half-written headers for all judges but the last")
    return parser.parse_args()


def main(arguments):
    image = arguments.start.read_bytes()
    history = list(events(arguments.log.read_bytes(), len(image)))
    changes = [event for event in history if event[0] in (WRITE, RESIZE, CUT)]
    if applied(image, changes) != arguments.final.read_bytes():
        sys.exit("the log misses some of the job's writes")

    def outcomes():
        after = {"kill": after_kill, "power": after_power_loss}[arguments.fault]
        return (outcome for outcome in after(image, history, arguments.trials) if outcome[2] is not None)

    chosen = outcomes()
    if arguments.most:
        total = sum(1 for _ in outcomes())
        sample = set(random.Random(1).sample(range(total), min(total, arguments.most)))
        chosen = (outcome for number, outcome in enumerate(chosen) if number in sample)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    judges = [subprocess.Popen([*command, "judge"], **pipes) for command in arguments.judges]
    copies = [f"left{number}.h5" for number in range(len(judges))]
    count = mended = 0
    for moment, left, safe in chosen:
        what = f"the file left at {moment}, with {safe} steps safe"
        for path in ["left.h5", *copies]:
            # A new file each time: ext4 writes one out at close if it was truncated.
            Path(path).unlink(missing_ok=True)
            Path(path).write_bytes(left)
        checked = check(arguments.h5keel, "left.h5")
        if arguments.mend and mend(arguments.h5keel, checked.stdout, history, copies[:-1]):
            checked, mended = check(arguments.h5keel, *copies[:-1]), mended + 1
        for judge, path in zip(judges, copies):
            judge.stdin.write(f"{path} {safe}\n")
        await_verdicts(judges, what)
        is_unsaved = not safe and "never flushed or closed" in checked.stdout and "with 1 fault " in checked.stdout
        if checked.returncode and not is_unsaved:
            sys.exit(f"h5keel check rejects {what}:\n{checked.stdout}{checked.stderr}")
        for passes in range(0 if arguments.relay is None else arguments.relay + 1):
            if passes:
                for number, judge in enumerate(judges):
                    judge.stdin.write(f"{copies[(number + passes) % len(copies)]} {safe} again\n")
                await_verdicts(judges, f"{what}, after {passes} other judges")
            if (checked := check(arguments.h5keel, *copies)).returncode:
                sys.exit(f"h5keel check rejects {what}, after {passes + 1} judges:\n{checked.stdout}{checked.stderr}")
        count += 1
    for judge in judges:
        judge.communicate()
    if count == 0:
        sys.exit("the job never said that its file was safe")
    verdict = f"{count} of {total} files were judged, and are sound" if arguments.most else f"{count} files are sound"
    print(verdict + (f" ({mended} of them for stock only after h5keel mend)" if mended else ""))


main(parse_arguments())
