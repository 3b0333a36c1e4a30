"""Compiles a softmax with Triton, which needs no GPU, ROCm or PyTorch for that.

Usage: softmax.py TARGET OUTPUT. Prints the bytes of shared memory that a launch must give it.
"""

import sys
from pathlib import Path

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource


@triton.jit
def softmax(x: tl.tensor, y: tl.tensor, columns: tl.int32, BLOCK: tl.constexpr) -> None:
    """Each program takes one row, of at most BLOCK columns."""
    column = tl.arange(0, BLOCK)
    at = tl.program_id(0) * columns + column
    row = tl.load(x + at, mask=column < columns, other=-float("inf"))
    powers = tl.exp(row - tl.max(row, axis=0))
    tl.store(y + at, powers / tl.sum(powers, axis=0), mask=column < columns)


def main(target: str, output: str) -> None:
    signature = {"x": "*fp32", "y": "*fp32", "columns": "i32", "BLOCK": "constexpr"}
    wave_size = 64 if target.startswith("gfx9") else 32
    source = ASTSource(softmax, signature, {"BLOCK": 512})
    kernel = triton.compile(source, target=GPUTarget("hip", target, wave_size))
    Path(output).write_bytes(kernel.asm["hsaco"])
    print(kernel.metadata.shared)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(sys.argv[1], sys.argv[2])
