"""Compares what the gpt2 example computed with a forward pass in f64 on the CPU.

Usage: gpt2.py MODEL_FOLDER TRACE PROMPT

It shares only the model's files with the example. It takes the whole text at once, with a causal
mask, where the example takes one token at a time, with a cache of keys and values.
"""

import json
import sys
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file
from tokenizers import Tokenizer

# The example rounds weights and activations to f16, whose numbers lie 2^-10 apart relative to their
# size. A logit may be off by this share of the largest logit of its position.
TOLERANCE = 2**-9


def forward(folder: Path, tokens: list[int]) -> np.ndarray:
    """For each position, the logit of each token that might follow."""
    config = json.loads((folder / "config.json").read_text())
    stored = load_file(folder / "model.safetensors")
    weights = {name.removeprefix("transformer."): array for name, array in stored.items()}
    count, heads = len(tokens), config["n_head"]

    def weight(name):
        return weights[name].astype(np.float64)

    def linear(x, name):
        return x @ weight(f"{name}.weight") + weight(f"{name}.bias")

    def norm(x, name):
        deviation = np.sqrt(x.var(-1, keepdims=True) + config["layer_norm_epsilon"])
        scaled = (x - x.mean(-1, keepdims=True)) / deviation
        return scaled * weight(f"{name}.weight") + weight(f"{name}.bias")

    def attention(qkv):
        q, k, v = qkv.reshape(count, 3, heads, -1).transpose(1, 2, 0, 3)
        scores = q @ k.transpose(0, 2, 1) / np.sqrt(q.shape[-1])
        scores = np.where(np.tri(count, dtype=bool), scores, -np.inf)
        shares = np.exp(scores - scores.max(-1, keepdims=True))
        mixed = shares / shares.sum(-1, keepdims=True) @ v
        return mixed.transpose(1, 0, 2).reshape(count, -1)

    def gelu(x):
        return x / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3)))

    words = weight("wte.weight")
    x = words[tokens] + weight("wpe.weight")[:count]
    for layer in (f"h.{index}" for index in range(config["n_layer"])):
        qkv = linear(norm(x, f"{layer}.ln_1"), f"{layer}.attn.c_attn")
        x = x + linear(attention(qkv), f"{layer}.attn.c_proj")
        expanded = linear(norm(x, f"{layer}.ln_2"), f"{layer}.mlp.c_fc")
        x = x + linear(gelu(expanded), f"{layer}.mlp.c_proj")
    return norm(x, "ln_f") @ words.T


def main(folder: str, trace: str, prompt: str) -> None:
    steps = [json.loads(line) for line in Path(trace).read_text().splitlines()]
    tokenizer = Tokenizer.from_file(f"{folder}/tokenizer.json")
    tokens = tokenizer.encode(prompt, add_special_tokens=False).ids
    added = len(steps) + 1 - len(tokens)
    if added < 1:
        sys.exit("the example added no token")
    for _ in range(added):
        expected = forward(Path(folder), tokens)
        tokens.append(int(expected[-1].argmax()))

    found = [step["token"] for step in steps]
    if found != tokens[1:]:
        sys.exit(f"the example's tokens are {found}, and the reference's {tokens[1:]}")
    errors = np.abs(np.array([step["logits"] for step in steps], dtype=np.float64) - expected)
    worst = (errors / np.abs(expected).max(-1, keepdims=True)).max()
    verdict = f"{errors.size} logits differ by at most {errors.max():.4f}, or {worst:.2e} of the largest"
    if not worst <= TOLERANCE:
        sys.exit(f"{verdict}, which is more than {TOLERANCE:.2e}")
    print(f"reference: the {added} new tokens are equal, and {verdict}")


if __name__ == "__main__":
    main(*sys.argv[1:])
