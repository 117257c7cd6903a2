"""compare_modules.py OURS STOCK: print each way in which our gfortran modules fall short of stock's.

The arguments are directories of .mod files, which are gzipped S-expressions. Lines begin with a name and a verdict:

    NAME source: ...   code that uses the name as stock allows would not compile, or would mean something else
    NAME object: ...   an object file that was compiled against stock would not link, or would pass the wrong things
"""

import gc
import gzip
import json
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

MODULES = ["hdf5", "h5lt", "h5ds", "h5do", "h5im", "h5tb"]


def parse(path: Path) -> list[Any]:
    text = gzip.decompress(path.read_bytes()).decode().partition("\n")[2]
    words = (
        f"({text})".replace("''", "-")
        .replace("'", "")
        .replace("\\", "/")
        .replace("(", " ( ")
        .replace(")", " ) ")
        .split()
    )
    # As JSON, because a loop over the words would take seconds.
    quoted = '"' + '","'.join(words) + '"'
    return json.loads(quoted.replace('"(",', "[").replace(',")"', "]").replace('[")"', "[]"))


@dataclass(frozen=True)
class Dummy:
    name: str
    form: str
    optional: bool
    intent: str

    def __str__(self) -> str:
        return f"{self.name}{'?' * self.optional}:{self.form}:{self.intent}"

    def serves(self, stock: "Dummy") -> bool:
        """A call that is right for stock's dummy compiles, and passes the same thing."""
        # Through an address, the library writes whatever the intent.
        intents = {"in": ["in"], "out": ["out", "inout"]}.get(stock.intent, ["in", "out", "inout", stock.intent])
        return (
            (self.name, self.form) == (stock.name, stock.form)
            and self.optional >= stock.optional
            and (self.intent in intents or self.intent == "in" and self.form == "c_ptr")
        )


class Module:
    def __init__(self, path: Path) -> None:
        _, _, generics, *_, symbols, names = parse(path)
        self.symbols = {symbols[at]: symbols[at + 1 : at + 6] for at in range(0, len(symbols), 6)}
        self.visible = {name: self.symbols[key] for name, key in zip(names[::3], names[2::3], strict=True)}
        self.generics = {name: [self.symbols[key] for key in keys] for name, _, *keys in generics}

    def form(self, kind: list[Any], bounds: list[Any], attributes: list[str]) -> str:
        text = self.symbols[kind[1]][0].lower() if kind[0] == "DERIVED" else f"{kind[0].lower()}{kind[1]}"
        if bounds:
            text += f"[{bounds[0]}{':' * (bounds[2] in ('ASSUMED_SHAPE', 'DEFERRED'))}]"
        return text + "".join(f",{word.lower()}" for word in ("VALUE", "POINTER", "ALLOCATABLE") if word in attributes)

    def dummies(self, procedure: list[Any]) -> list[Dummy]:
        body = procedure[4]
        found = []
        for key in next(part for part in body[3:] if isinstance(part, list)):
            name, *_, (attributes, _, kind, _, _, _, bounds, *_) = self.symbols[key]
            form = self.form(kind, bounds, attributes)
            found.append(Dummy(name, form, "OPTIONAL" in attributes, attributes[1].lower()))
        return found

    def data(self, symbol: list[Any]) -> str:
        """A variable, a named constant with its value, or a derived type with its components."""
        attributes, components, kind, *rest = symbol[4]
        if attributes[0] == "DERIVED":
            return " ".join(f"{name}:{self.form(kind, bounds, [])}" for _, name, kind, bounds, *_ in components)
        if attributes[0] == "PARAMETER":
            return f"{self.form(kind, rest[4], [])} = {rest[3][3]}"
        return f"{symbol[1]}'s {self.form(kind, rest[3], [])}"

    def procedures(self) -> dict[str, list[Any]]:
        """By the name that a program calls, the specific procedures."""
        plain = {name: [symbol] for name, symbol in self.visible.items() if symbol[4][0][2] == "MODULE-PROC"}
        return plain | {name: group for name, group in self.generics.items() if group[0][4][0][0] == "PROCEDURE"}


def takes_calls(mine: list[Dummy], wanted: list[Dummy]) -> bool:
    extra = mine[len(wanted) :]
    return len(mine) >= len(wanted) and all(map(Dummy.serves, mine, wanted)) and all(one.optional for one in extra)


def shortfalls(ours: Module, stock: Module, compared: set[str]) -> Iterator[str]:
    for name, symbol in stock.visible.items():
        if symbol[4][0][0] in ("VARIABLE", "PARAMETER", "DERIVED") and "__" not in (name[:2], symbol[1][:2]):
            if name not in ours.visible:
                yield f"{name.lower()} source: missing"
            elif (mine := ours.data(ours.visible[name])) != (wanted := stock.data(symbol)):
                yield f"{name.lower()} object: {mine}, not {wanted}"

    by_name = ours.procedures()
    by_symbol = {tuple(symbol[:2]): symbol for symbol in ours.symbols.values()}
    for name, specifics in stock.procedures().items():
        # Every high-level module also gives all of hdf5.
        if name in compared and name in by_name:
            continue
        compared.add(name)
        for specific in specifics:
            wanted = stock.dummies(specific)
            heading = f"{specific[1]}'s {specific[0]}({', '.join(map(str, wanted))})"
            if not any(takes_calls(ours.dummies(mine), wanted) for mine in by_name.get(name, [])):
                yield f"{name} source: nothing stands for {heading}"
            twin = by_symbol.get(tuple(specific[:2]))
            if not twin or [one.form for one in ours.dummies(twin)] != [one.form for one in wanted]:
                yield f"{name} object: nothing stands for {heading}"


def main() -> None:
    gc.disable()  # It would take half the time.
    ours, stock = map(Path, sys.argv[1:])
    lines: set[str] = set()
    compared: set[str] = set()
    for name in MODULES:
        # HDF5 1.10 has no h5do.
        if name == "hdf5" or (stock / f"{name}.mod").exists():
            lines.update(shortfalls(Module(ours / f"{name}.mod"), Module(stock / f"{name}.mod"), compared))
    print(*sorted(lines), sep="\n")


if __name__ == "__main__":
    main()
