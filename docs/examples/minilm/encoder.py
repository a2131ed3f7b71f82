"""The sentence encoder all-MiniLM-L6-v2, with no padding."""

from typing import Any

import jagged
import numpy as np
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file
from tokenizers import Tokenizer

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
LAYERS, HEADS, MOST_TOKENS = 6, 12, 256


def load_weights() -> dict[str, Any]:
    stored = load_file(hf_hub_download(MODEL, "model.safetensors"))
    return {name: stored[name] for name in sorted(stored) if name.endswith(("weight", "bias"))}


def tokenize(sentences: list[str]) -> jagged.JaggedTensor:
    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.enable_truncation(MOST_TOKENS)
    return jagged.from_list([own.ids for own in tokenizer.encode_batch(sentences)])


@jagged.jit
def encode(tokens: jagged.JaggedTensor, weights: dict[str, Any]) -> Any:
    def linear(x: Any, name: str) -> Any:
        return jagged.linear(x, weights[f"{name}.weight"], weights[f"{name}.bias"])

    def normalize(x: Any, name: str) -> Any:
        own = (weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return jagged.layer_norm(x, *own, eps=1e-12)

    x = jagged.embed(weights["embeddings.word_embeddings.weight"], tokens)
    x += jagged.embed(weights["embeddings.position_embeddings.weight"], jagged.positions(tokens))
    x = normalize(x + weights["embeddings.token_type_embeddings.weight"][:1], "embeddings")
    for layer in (f"encoder.layer.{number}" for number in range(LAYERS)):
        q, k, v = (
            jagged.reshape(linear(x, f"{layer}.attention.self.{name}"), (HEADS, -1))
            for name in ("query", "key", "value")
        )
        mixed = jagged.reshape(jagged.attention(q, k, v), -1)
        x += linear(mixed, f"{layer}.attention.output.dense")
        x = normalize(x, f"{layer}.attention.output")
        hidden = jagged.gelu(linear(x, f"{layer}.intermediate.dense"))
        x = normalize(x + linear(hidden, f"{layer}.output.dense"), f"{layer}.output")
    means = jagged.reduce(x, "mean")
    return means / np.sqrt((means * means).sum(1, keepdims=True))
