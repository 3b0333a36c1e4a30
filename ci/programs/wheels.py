"""Compares the sys crates with AMD's Python bindings, which were built from ROCm 10.0's headers.

Usage: wheels.py CRATES. Prints each difference on a line, and the counts to standard error.
"""

import enum
import importlib
import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

# Each sys crate, and the modules that declare its names. AMD has none for the other libraries.
MODULES = {
    "amdsmi": ["amdsmi"],
    "hip": ["hip"],
    "hiprtc": ["hiprtc", "hip"],
    "hipblaslt": ["hipblaslt", "hipblas"],
    "rccl": ["rccl"],
    "roctx": ["roctx"],
}
# Its headers are newer than the wheels, so the names that those lack are no difference.
NEWER = ["amdsmi"]
# Far fewer would mean that a pattern below has stopped matching.
LEAST = {"enum values": 1300, "constants": 120, "structs": 180, "functions": 800}

compared: Counter[str] = Counter()


def c_name(rust_name: str) -> str | None:
    """The name in C, or None for a form that only HIP 6 has."""
    return None if rust_name.endswith("_v6_4") else rust_name.removesuffix("_v7_2")


def enums(source: str, theirs: dict[str, object]) -> Iterator[str]:
    values = {
        name: int(member)
        for kind in theirs.values()
        if isinstance(kind, type) and issubclass(kind, enum.IntEnum)
        for name, member in kind.__members__.items()
    }
    for rust_name, ours in re.findall(r"^ +(\w+) = (-?\d+),$", source, re.MULTILINE):
        if name := c_name(rust_name):
            compared["enum values"] += 1
            if values.get(name) != int(ours):
                yield f"{name} is {ours}, and theirs {values.get(name, 'is missing')}"


def constants(source: str, theirs: dict[str, object]) -> Iterator[str]:
    for name, ours in re.findall(r"^pub const (\w+): \w+ = (-?\d+);$", source, re.MULTILINE):
        if isinstance(value := theirs.get(name), int):
            compared["constants"] += 1
            # The wheels take every macro for a signed `int`.
            if int(ours) not in (value, value % 2**32):
                yield f"{name} is {ours}, and theirs {value}"


def structs(source: str, theirs: dict[str, object]) -> Iterator[str]:
    """Both sides leave anonymous unions out of the list of fields."""
    for name, size, offsets in re.findall(r"(\w+): size (\d+), align \d+ \{(.*)\}", source):
        # In C, a macro gives the current `hipDeviceProp_t` this suffix.
        kind = theirs.get(name.removesuffix("R0600"))
        if not (isinstance(kind, type) and hasattr(kind, "c_sizeof")):
            continue
        compared["structs"] += 1
        if (their_size := kind().c_sizeof()) != int(size):
            yield f"{name} has {size} bytes, and theirs {their_size}"
        fields = [field.rstrip("_") for field in re.findall(r"(\w+): \d+", offsets)]
        their_fields = [field.rstrip("_") for field in kind.PROPERTIES()]
        shared = [field for field in fields if field in their_fields]
        if shared != [field for field in their_fields if field in fields]:
            yield f"{name} has its fields in another order"


def parameter_count(parameters: str) -> int:
    """A callback's own parameters are in brackets, and do not count."""
    while (flat := re.sub(r"\([^()]*\)", "", parameters)) != parameters:
        parameters = flat
    return len([parameter for parameter in parameters.split(",") if parameter.strip()])


def functions(source: str, modules: list[ModuleType]) -> Iterator[str]:
    files = [Path(str(module.__file__)) for module in modules]
    declarations = "".join(
        file.with_name(f"cy{file.name.split('.')[0]}.pxd").read_text() for file in files
    )
    pattern = r"^cdef [^(\n]*?(\w+)\((.*)\) (?:except|noexcept)"
    theirs = dict(re.findall(pattern, declarations, re.MULTILINE))
    for rust_name, parameters in re.findall(r" fn (\w+)\((.*)\) -> ", source):
        if (name := c_name(rust_name)) in theirs:
            compared["functions"] += 1
            ours, their_count = parameter_count(parameters), parameter_count(theirs[name])
            if ours != their_count:
                yield f"{name} has {ours} parameters, and theirs {their_count}"


def differences(generated: Path, module_names: list[str]) -> Iterator[str]:
    modules = [importlib.import_module(f"rocm.bindings.{name}") for name in module_names]
    theirs = {name: item for module in modules[::-1] for name, item in vars(module).items()}
    source = "".join(file.read_text() for file in sorted(generated.glob("*.rs")))
    yield from enums(source, theirs)
    yield from constants(source, theirs)
    yield from structs(source, theirs)
    yield from functions(source, modules)


def main(crates: Path) -> None:
    for crate, module_names in MODULES.items():
        for difference in differences(crates / f"{crate}-sys/src/generated", module_names):
            if not (crate in NEWER and difference.endswith("is missing")):
                print(f"{crate}: {difference}")
    print(", ".join(f"{count} {kind}" for kind, count in compared.items()), file=sys.stderr)
    for kind, least in LEAST.items():
        if compared[kind] < least:
            sys.exit(f"only {compared[kind]} {kind} were compared")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
