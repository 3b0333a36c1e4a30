"""Replays the traces of the memory benchmark on PyTorch's allocator: ./bench --traces | python3 pytorch_memory.py

Set PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True for its other mode.
"""

import sys
from typing import Optional

import torch


def replay(steps: list[str]) -> float:
    """The most that is reserved, as a multiple of the most that is alive."""
    torch.cuda.empty_cache()
    torch.cuda.reset_peak_memory_stats()
    buffers: list[Optional[torch.Tensor]] = []
    sizes: list[int] = []
    live = peak = 0
    for step in steps:
        number = int(step[1:])
        if step[0] == "+":
            buffers.append(torch.empty(number, dtype=torch.uint8, device="cuda"))
            sizes.append(number)
            live += number
            peak = max(peak, live)
        else:
            buffers[number] = None
            live -= sizes[number]
    return torch.cuda.max_memory_reserved() / peak


def main() -> None:
    worst: dict[str, float] = {}
    for line in sys.stdin:
        title, steps = line.split("\t")
        worst[title] = max(worst.get(title, 0.0), replay(steps.split()))
    print(f"PyTorch {torch.__version__}")
    for title, ratio in worst.items():
        print(f"{title:<28} {ratio:.3f} x")


if __name__ == "__main__":
    main()
