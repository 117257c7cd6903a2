"""Print what a program sees in HDF5's headers, one fact to a line, for comparison between libraries.

Usage: describe_headers.py NAMES COMPILER...

NAMES is preprocessor output (-E -dD), from which the names of macros, functions and types
are taken. Types come from the compiler's debugging information, and values from running a program.
"""

import re
import subprocess
import sys
from pathlib import Path

from elftools.elf.elffile import ELFFile

PROLOGUE = r"""
#include <hdf5.h>
#include <hdf5_hl.h>
#include <string.h>
static void text(const char *name, const char *value) { printf("%s = %s\n", name, value); }
static void number(const char *name, long double value) { printf("%s = %.1Lf\n", name, value); }
#define VALUE(x) _Generic(x, char *: text, default: number)(#x, x);
#define SPELLING(x) QUOTE(x)
#define QUOTE(...) #__VA_ARGS__
#define GLOBAL(x) variable(#x, SPELLING(x));
#define MAP(x) for (int i = 0; i < H5FD_MEM_NTYPES; i++) printf("%s[%d] = %d\n", #x, i, ((H5FD_mem_t[])x)[i]);
static void variable(const char *name, const char *spelling) {
    const char *symbol = strrchr(spelling, 'H');
    printf("%s = %.*s%s\n", name, (int)strcspn(symbol, ")"), symbol, strstr(spelling, "H5open") ? " after H5open" : "");
}
"""


def attribute(entry, name, default=None):
    found = entry.attributes.get("DW_AT_" + name)
    if found is None:
        return default
    return found.value.decode() if isinstance(found.value, bytes) else found.value


def type_of(entry):
    if "DW_AT_type" not in entry.attributes:
        return "void"
    return describe(entry.get_DIE_from_attribute("DW_AT_type"))


def circular_target(entry):
    """The name of a pointer's target, if that leads back to itself and so is described under its own name alone."""
    target = entry.get_DIE_from_attribute("DW_AT_type")
    if target.tag == "DW_TAG_const_type" and "DW_AT_type" in target.attributes:
        return circular_target(target)
    name = attribute(target, "name")
    return name if name in ("H5FD_t", "H5FD_free_t") else None


def describe(entry):
    """A type with its typedefs resolved, down to the offsets of members and the values of enumerators."""
    children = list(entry.iter_children())
    kind = entry.tag.removeprefix("DW_TAG_").removesuffix("_type")
    name = attribute(entry, "name", "")
    if kind == "typedef":
        return name if name.startswith(("MPI_", "FILE")) else type_of(entry)
    if kind == "enumeration":
        parts = [f"{attribute(child, 'name')}={attribute(child, 'const_value')}" for child in children]
    elif kind in ("structure", "union"):
        parts = [
            f"{attribute(child, 'name')}@{attribute(child, 'data_member_location', 0)}: {type_of(child)}"
            for child in children
        ]
    elif kind == "array":
        parts = [type_of(entry), *(str(attribute(child, "upper_bound")) for child in children)]
    elif kind == "subroutine":
        parts = [type_of(entry), *map(type_of, children)]
    elif kind == "pointer" and "DW_AT_type" in entry.attributes and circular_target(entry):
        parts = [circular_target(entry)]
    elif kind in ("pointer", "const"):
        parts = [type_of(entry)]
    else:
        return name
    return f"{kind}({', '.join(parts)})"


def statement(name, body):
    if re.fullmatch(r"\(\*\(H5OPEN &\w+_g\)\)", body):
        return f"GLOBAL({name})"
    if "_FLMAP_" in name:
        return f"MAP({name})"
    return f"VALUE({name})"


def main():
    names = Path(sys.argv[1]).read_text()
    macros = dict(re.findall(r"^#define ((?:H5|HDF5_|HADDR|HSIZE|PRI.H|\w+_DEF\b)\w*) (.+)$", names, re.MULTILINE))
    functions = re.findall(r"^\w[\w *]*?(H5\w+)\(", names, re.MULTILINE)

    types = set(re.findall(r"\b(?:H5|HD|h)\w+_t(?:ype)?\b", names)) | {f"H5_function_{name}" for name in functions}

    def is_constant(name):
        body = macros[name]
        if body in macros:
            return is_constant(body) and "H5OPEN" not in macros[body]
        not_a_value = r"_t$|^H5[A-Z]*[a-z]\w*\d$|MPI_|extern|__extension__|\?|;|,$|H5_NO_EXPAND|H5KEEL_(?!FLMAP)"
        # Stock's H5FD_MIRROR misspells its value, and does not compile.
        return not re.search(not_a_value, body) and not re.search("KEEL|API_DEFAULT|LONG_LONG|H5FD_MIRROR$", name)

    Path("probe.c").write_text(
        PROLOGUE
        + "".join(f"typedef __typeof__({name}) H5_function_{name};\n" for name in functions)
        + "int main(void) {\n"
        + "\n".join(statement(name, macros[name]) for name in sorted(macros) if is_constant(name))
        + "\n}\n"
    )
    subprocess.run([*sys.argv[2:], "-g", "-fno-eliminate-unused-debug-types", "-o", "probe", "probe.c"], check=True)
    subprocess.run(["./probe"], check=True)

    with open("probe", "rb") as program:
        for unit in ELFFile(program).get_dwarf_info().iter_CUs():
            for entry in unit.get_top_DIE().iter_children():
                name = attribute(entry, "name", "")
                if entry.tag == "DW_TAG_typedef" and name in types:
                    print(name, "is", type_of(entry))


main()
