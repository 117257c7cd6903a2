"""cut_short.py kill|power LOG FINAL START TRIALS H5KEEL JUDGE...: rebuild the files that a recorded job could have left.

LOG is from recording_disk.c, FINAL is the file that the job left and START the one that it began with.
`kill` stops after each page of each write. `power` stops before each sync and at the end, TRIALS times each, and
keeps a random part of the pages that their own process had not synced, in a random order.
Every JUDGE is a build of outputs.c, and gets its own copy of every file. So does `H5KEEL check`.
"""

import random
import struct
import subprocess
import sys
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
            image = applied(image, [change for change in unsynced if change[2] // PAGE in pages])
            unsynced = [change for change in unsynced if change[2] // PAGE not in pages]


def main(fault, log, final, start, trials, h5keel, *programs):
    image = Path(start).read_bytes()
    history = list(events(Path(log).read_bytes(), len(image)))
    if applied(image, [event for event in history if event[0] in (WRITE, RESIZE, CUT)]) != Path(final).read_bytes():
        sys.exit("the log misses some of the job's writes")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    judges = [subprocess.Popen([program, "judge"], **pipes) for program in programs]
    count = 0
    for moment, left, safe in {"kill": after_kill, "power": after_power_loss}[fault](image, history, int(trials)):
        if safe is None:
            continue
        for number, judge in enumerate(judges):
            # A new file each time: ext4 writes one out at close if it was truncated.
            Path(f"left{number}.h5").unlink(missing_ok=True)
            Path(f"left{number}.h5").write_bytes(left)
            judge.stdin.write(f"left{number}.h5 {safe}\n")
        Path("left.h5").unlink(missing_ok=True)
        Path("left.h5").write_bytes(left)
        checked = subprocess.run([h5keel, "check", "--data", "left.h5"], capture_output=True, text=True, check=False)
        for judge in judges:
            if judge.stdout.readline() != "sound\n":
                sys.exit(f"{judge.args[0]} rejects the file left at {moment}, with {safe} steps safe")
        is_unsaved = not safe and "never flushed or closed" in checked.stdout and "with 1 fault " in checked.stdout
        if checked.returncode and not is_unsaved:
            sys.exit(f"h5keel check rejects the file left at {moment}:\n{checked.stdout}{checked.stderr}")
        count += 1
    for judge in judges:
        judge.communicate()
    if count == 0:
        sys.exit("the job never said that its file was safe")
    print(f"{count} files are sound")


main(*sys.argv[1:])
