"""Prints where AMD SMI's Python bindings have the fields that the `amdsmi` crate reads.

Usage: smi_layouts.py WHEEL... Prints a line of crates/amdsmi/tests/layouts.txt for each.
"""

import ctypes
import os
import sys
from pathlib import Path
from typing import Any
from unittest import mock
from zipfile import ZipFile

# What `Record` in the crate leaves for each struct.
ROOM = 4096

IN_PLACE = [
    "asic_info.market_name",
    "power_cap_info.power_cap",
    "clk_info.clk",
    "clk_info.min_clk",
    "clk_info.max_clk",
    "engine_usage.gfx_activity",
    "engine_usage.umc_activity",
    "engine_usage.mm_activity",
    "error_count.correctable_count",
    "error_count.uncorrectable_count",
]


def declarations(wheel: Path) -> dict[str, Any]:
    """The module's names. It would load the library, of which only its prototypes are wanted."""
    names: dict[str, Any] = {"__file__": str(wheel)}
    with (
        ZipFile(wheel) as archive,
        mock.patch("ctypes.CDLL"),
        mock.patch.dict(os.environ, ROCM_PATH="/nonexistent"),
    ):
        exec(archive.read("amdsmi/amdsmi_wrapper.py"), names)
    return names


def columns(names: dict[str, Any]) -> list[int]:
    def field(path: str) -> Any:
        struct_name, name = path.split(".")
        struct = names[f"amdsmi_{struct_name}_t"]
        if ctypes.sizeof(struct) > ROOM:
            sys.exit(f"{struct_name} has more than {ROOM} bytes")
        # ROCm 6.2 renamed the first field of a clock.
        return getattr(struct, name, None) or getattr(struct, f"cur_{name}")

    numbers = [field(path).offset for path in IN_PLACE]
    version = field("driver_info.driver_version")
    numbers += [version.offset, version.size]
    numbers += [field(f"power_info.{kind}_socket_power").offset for kind in ("current", "average")]
    if hasattr(names["amdsmi_error_count_t"], "deferred_count"):
        numbers.append(field("error_count.deferred_count").offset)

    process = names["amdsmi_proc_info_t"]
    lists_processes = names["amdsmi_get_gpu_process_list"].argtypes[2]._type_ is process
    if lists_processes == ("amdsmi_get_gpu_process_info" in names):
        sys.exit("amdsmi_get_gpu_process_info does not mark the list of bare IDs")
    if lists_processes:
        usage, start = type(process().memory_usage), process.memory_usage.offset
        numbers += [ctypes.sizeof(process), process.pid.offset, process.mem.offset]
        numbers += [start + usage.gtt_mem.offset, start + usage.vram_mem.offset]
    return numbers


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    for path in map(Path, sys.argv[1:]):
        print(path.name.split("-")[1], *columns(declarations(path)))
