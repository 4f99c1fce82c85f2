"""An embedding model that runs in this process, from the Hugging Face hub or from a folder.

The folder is read as sentence-transformers lays it out, but the model runs on ONNX Runtime.
"""

import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._errors import ConfigError
from ..json_input import read_json

_ONNX_FILES = [
    f"{folder}{name}.onnx"
    for name in ("model_quint8_avx2", "model_quantized", "model")
    for folder in ("onnx/", "")
]
"""In order of preference. The first two have 8-bit weights, and run on any processor."""

_OTHER_FILES = ["tokenizer.json", "modules.json", "*config*.json"]
_TOKENS_PER_BATCH = 512
_DEFAULT_LENGTH = 512

Array = NDArray[Any]

_POOLINGS: dict[str, Callable[[Array], Array]] = {
    "mean": lambda tokens: tokens.mean(axis=0),
    "max": lambda tokens: tokens.max(axis=0),
    "cls": lambda tokens: tokens[0],
    "lasttoken": lambda tokens: tokens[-1],
}


class Model(NamedTuple):
    encode: Callable[[list[str], str], Any]
    """From texts, and a prompt to put in front of each, to their vectors."""
    prompts: dict[str, str]


def load(name: str) -> Model:
    """`name` is a folder, or a model on the hub, which is downloaded only the first time."""
    folder = Path(name).expanduser()
    if name.startswith((".", "/", "~")) and not folder.is_dir():
        raise ConfigError("There is no such folder.")
    if found := (_in_folder(folder) if folder.is_dir() else _from_hub(name)):
        model = OnnxModel(*found)
        return Model(model.encode, model.prompts)
    return _on_pytorch(name)


def _on_pytorch(name: str) -> Model:
    if find_spec("sentence_transformers") is None:
        raise ConfigError(
            "It has no ONNX file, such as onnx/model.onnx. Choose a model that has one, or "
            "pip install sentence-transformers to run this one on PyTorch."
        )
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(name)
    lock = threading.Lock()  # Its tokenizer cannot be shared between threads.

    def encode(texts: list[str], prompt: str) -> Any:
        with lock:
            return model.encode(texts, prompt=prompt or None, show_progress_bar=False)

    return Model(encode, model.prompts)


def _in_folder(folder: Path) -> tuple[Path, str] | None:
    return next(((folder, file) for file in _ONNX_FILES if (folder / file).is_file()), None)


def _from_hub(name: str) -> tuple[Path, str] | None:
    import huggingface_hub as hub

    repo = name if "/" in name else f"sentence-transformers/{name}"
    for file in _ONNX_FILES:
        if isinstance(cached := hub.try_to_load_from_cache(repo, file), str):
            return Path(cached).parents[file.count("/")], file
    offered = hub.list_repo_files(repo)
    for file in _ONNX_FILES:
        if file in offered:
            folder = Path(hub.snapshot_download(repo, allow_patterns=[*_OTHER_FILES, f"{file}?*"]))
            # Last, so that finding it in the cache means that everything else is there.
            hub.hf_hub_download(repo, file)
            return folder, file
    return None


class OnnxModel:
    """Any number of threads may use it at once, and so may a forked process."""

    def __init__(self, folder: Path, file: str) -> None:
        import onnxruntime
        from tokenizers import Tokenizer

        def config(name: str) -> Any:
            return read_json(folder / name) if (folder / name).is_file() else {}

        options = onnxruntime.SessionOptions()
        # The runtime's own threads would not survive a fork. Batches run side by side instead.
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(
            str(folder / file), options, providers=["CPUExecutionProvider"]
        )
        outputs = [output.name for output in self._session.get_outputs()]
        self._output = "sentence_embedding" if "sentence_embedding" in outputs else outputs[0]

        steps = {step["type"].rpartition(".")[2]: step["path"] for step in config("modules.json")}
        pooling = config(f"{steps.get('Pooling', '1_Pooling')}/config.json")
        self._pooling = _pooling_mode(pooling)
        self._pools_prompt = pooling.get("include_prompt", True)
        unknown = steps.keys() - {"Transformer", "Pooling", "Normalize"}
        unknown |= {f"{self._pooling} pooling"} if self._pooling not in _POOLINGS else set()
        if unknown and self._output != "sentence_embedding":
            raise ConfigError(f"Its ONNX file leaves out a step: {', '.join(sorted(unknown))}.")

        self.prompts: dict[str, str] = config("config_sentence_transformers.json").get(
            "prompts", {}
        )
        transformer = config("sentence_bert_config.json")
        self._lower_case = transformer.get("do_lower_case", False)
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._pad_id = config("config.json").get("pad_token_id") or 0
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(
            transformer.get("max_seq_length")
            or min(
                config("tokenizer_config.json").get("model_max_length", _DEFAULT_LENGTH),
                config("config.json").get("max_position_embeddings", _DEFAULT_LENGTH),
            )
        )

    def encode(self, texts: list[str], prompt: str) -> list[Array]:
        """A vector for each text, with `prompt` in front of it."""
        tokens = [self._tokens(prompt + text) for text in texts]
        # The prompt's own last token only marks the end of a text.
        skipped = len(self._tokens(prompt)) - 1 if prompt and not self._pools_prompt else 0

        def run(batch: list[int]) -> list[tuple[int, Array]]:
            return list(zip(batch, self._run([tokens[n] for n in batch], skipped), strict=True))

        batches = list(_by_length(tokens))
        with ThreadPoolExecutor(os.cpu_count()) as threads:
            done = threads.map(run, batches) if len(batches) > 1 else map(run, batches)
            vectors = dict(pair for batch in done for pair in batch)
        return [vectors[n] for n in range(len(texts))]

    def _tokens(self, text: str) -> list[int]:
        text = text.strip()
        ids: list[int] = self._tokenizer.encode(text.lower() if self._lower_case else text).ids
        return ids

    def _run(self, batch: list[list[int]], skipped: int) -> list[Array]:
        ids = np.full((len(batch), max(map(len, batch))), self._pad_id, np.int64)
        mask = np.zeros_like(ids)
        for row, tokens in enumerate(batch):
            ids[row, : len(tokens)] = tokens
            mask[row, : len(tokens)] = 1
        inputs = {
            "input_ids": ids,
            "attention_mask": mask,
            "token_type_ids": np.zeros_like(ids),
            "position_ids": mask.cumsum(axis=1) - 1,
        }
        wanted = {each.name: inputs[each.name] for each in self._session.get_inputs()}
        (output,) = self._session.run([self._output], wanted)
        if output.ndim == 2:
            return list(output)
        pool = _POOLINGS[self._pooling]
        return [pool(output[row, skipped : len(tokens)]) for row, tokens in enumerate(batch)]


def _pooling_mode(config: dict[str, Any]) -> str:
    """Newer models name it. Older ones have a flag for each, such as `pooling_mode_cls_token`."""
    flagged = [
        key.removeprefix("pooling_mode_").removesuffix("_tokens").removesuffix("_token")
        for key, value in config.items()
        if key.startswith("pooling_mode_") and value
    ]
    modes = config.get("pooling_mode") or flagged or "mean"
    return modes if isinstance(modes, str) else "+".join(modes)


def _by_length(tokens: list[list[int]]) -> Iterator[list[int]]:
    """Positions of texts, in batches of similar length, so that little padding is computed."""
    batch: list[int] = []
    for n in sorted(range(len(tokens)), key=lambda n: len(tokens[n])):
        if batch and (len(batch) + 1) * len(tokens[n]) > _TOKENS_PER_BATCH:
            yield batch
            batch = []
        batch.append(n)
    if batch:
        yield batch
