"""Sentences as vectors, by a small model that runs on this machine. It is fetched once, and no text leaves."""

import hashlib
import json
import logging
import os
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from tempfile import NamedTemporaryFile

import numpy as np
from numpy.typing import NDArray
from platformdirs import user_cache_path

log = logging.getLogger(__name__)

Vectors = NDArray[np.float32]
Embed = Callable[[str], Vectors]

MODEL = "Xenova/all-MiniLM-L6-v2"
_FOLDER = user_cache_path("tminus") / "meaning"
_MOST_TOKENS = 128
_DAMPING = 4


@cache
def embedder() -> Embed | None:
    """`None` on a machine that cannot fetch the model, where the search goes by words alone."""
    # Both would otherwise report on their use to their makers.
    os.environ.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1")
    import onnxruntime
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from tokenizers import Tokenizer

    try:
        vocabulary, weights = (
            try_to_load_from_cache(MODEL, name, _FOLDER) or hf_hub_download(MODEL, name, cache_dir=_FOLDER)
            for name in ("tokenizer.json", "onnx/model.onnx")
        )
    except Exception as error:
        log.warning("Tools are searched by their words alone, since %s could not be fetched: %s", MODEL, error)
        return None
    unpadded, options = Tokenizer.from_file(str(vocabulary)), onnxruntime.SessionOptions()
    unpadded.padding, options.intra_op_num_threads = None, 1
    tokenizer, session = unpadded.compile(), onnxruntime.InferenceSession(weights, options)

    def embed(text: str) -> Vectors:
        ids = np.array([tokenizer.encode(text).ids[:_MOST_TOKENS]])
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        return _unit(session.run(None, given)[0][0].mean(axis=0))

    return embed


def closeness(embed: Embed, groups: Sequence[Sequence[str]], text: str) -> Vectors:
    """Of the text to each group of sentences. What is learnt of the groups is kept on disk, since it takes seconds."""
    path = _FOLDER / f"{hashlib.sha256(json.dumps([MODEL, _DAMPING, groups]).encode()).hexdigest()}.npz"
    if not path.exists():
        mean, scale, centres = _learn([np.array([embed(each) for each in group]) for group in groups])
        with NamedTemporaryFile(dir=_FOLDER, delete=False) as partial:
            np.savez(partial, mean, scale, centres)
        Path(partial.name).replace(path)
    with np.load(path) as kept:
        mean, scale, centres = kept.values()
    return np.asarray(centres @ _unit((embed(text) - mean) @ scale))


def _learn(groups: Sequence[Vectors]) -> tuple[Vectors, Vectors, Vectors]:
    """Directions in which one group's sentences differ are mere wording, so they are scaled down."""
    mean = np.concatenate(groups).mean(axis=0)
    apart = np.concatenate([group - group.mean(axis=0) for group in groups])
    spread, directions = np.linalg.eigh(apart.T @ apart)
    scale = directions / np.sqrt(spread + _DAMPING * spread.mean())
    return mean, scale, _unit(np.array([_unit((group - mean) @ scale).sum(axis=0) for group in groups]))


def _unit(vectors: Vectors) -> Vectors:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True))
