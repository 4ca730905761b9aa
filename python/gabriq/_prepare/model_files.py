"""Finding a language model's files, on disk or on the hub, and reading its settings.

The layout is that of Sentence Transformers with an ONNX export. Only JSON and ONNX
files are read, so no code that comes with a model ever runs.
"""

import json
import os
import re
from collections.abc import Collection
from hashlib import file_digest, sha256
from pathlib import Path
from typing import Any, NamedTuple

_TOKENIZER = "tokenizer.json"
_GRAPHS = ("onnx/model.onnx", "model.onnx")
_SETTINGS = re.compile(
    r"(modules|(sentence_bert_|tokenizer_|\d+_Pooling/)?config)\.json"
)
# The flags of a pooling file, in the order in which their vectors are joined.
_POOLING_FLAGS = {
    "pooling_mode_cls_token": "cls",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "pooling_mode_weightedmean_tokens": "weightedmean",
    "pooling_mode_lasttoken": "lasttoken",
}
_DEFAULT_TOKENS = 512
# Attention's memory grows with the square of the length, in every thread.
_MOST_TOKENS = 2048
# Transformers writes 1e30 as the length of a model that states none.
_UNSTATED_TOKENS = 10**9
# Raise this when the same files start to give other vectors, to retire cached ones.
_RECIPE_VERSION = 1
_TIMEOUT_SECONDS = 10.0

_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*(?<!\.onnx)", re.ASCII)
# How ONNX names a file of weights: the protobuf pair ("location", name), up to the
# byte that holds the name's length.
_WEIGHTS_ENTRY = re.compile(rb"\n\x08location\x12([\x01-\x7f])")
_USE_A_FUNCTION = "pass a function, such as embed=SentenceTransformer(name).encode"


class Settings(NamedTuple):
    """How a model's files say that it is to be run."""

    max_tokens: int
    lower_case: bool
    pooling: tuple[str, ...]
    # Layers that follow the pooling, whose weights a plain export leaves out.
    later_layers: tuple[str, ...]


class Model(NamedTuple):
    """A model on disk. Its fingerprint changes with anything that shapes a vector."""

    name: str
    graph: Path
    tokenizer: Path
    settings: Settings
    fingerprint: str


def find_model(source: str | os.PathLike[str]) -> Model:
    """The model in a folder, or that of a name on the hub, downloaded if need be."""
    name = os.fspath(source)
    # Path's own methods raise on an unknown ~user and on a very long name.
    folder = Path(os.path.expanduser(name))  # noqa: PTH111
    if not (name and os.path.isdir(folder)):  # noqa: PTH112
        if not _is_hub_name(source):
            raise ValueError(
                f"embed: there is no folder {name!r}; give the folder that holds the "
                "model, or its full name on the Hugging Face hub, such as "
                "'Xenova/all-MiniLM-L6-v2'"
            )
        folder = _fetch(name)
    # Settings are JSON of any shape, hence the last three errors.
    try:
        graph = folder / _choose_graph(name, _model_files_in(folder))
        tokenizer = folder / _TOKENIZER
        settings = _read_settings(name, folder)
        fingerprint = _fingerprint([tokenizer, graph, *_weights_of(graph)], settings)
    except (OSError, AttributeError, KeyError, TypeError) as error:
        raise broken_model(name, f"{type(error).__name__}: {error}") from error
    return Model(name, graph, tokenizer, settings, fingerprint)


def broken_model(name: str, cause: object) -> ValueError:
    return ValueError(
        f"embed: the model {name!r} cannot be used ({cause}); fetch or export its "
        f"files again, or {_USE_A_FUNCTION}"
    )


def _is_hub_name(source: str | os.PathLike[str]) -> bool:
    """Whether this is owner/model. A mistyped path must not leave the machine."""
    return (
        isinstance(source, str)
        and _HUB_NAME.fullmatch(source) is not None
        and not os.path.lexists(Path(source).parent)
    )


def _model_files_in(folder: Path) -> list[str]:
    return [file for file in (_TOKENIZER, *_GRAPHS) if (folder / file).is_file()]


def _choose_graph(name: str, files: Collection[str]) -> str:
    graph = next((file for file in _GRAPHS if file in files), None)
    if graph is None:
        raise ValueError(
            f"embed: the model {name!r} has no ONNX file ({' or '.join(_GRAPHS)}); "
            f"name an ONNX copy, such as 'Xenova/all-MiniLM-L6-v2', "
            f"or {_USE_A_FUNCTION}"
        )
    if _TOKENIZER not in files:
        raise broken_model(name, f"it has no {_TOKENIZER}")
    return graph


def _fetch(name: str) -> Path:
    """The model's folder in the hub's cache, brought up to date if the hub answers."""
    import huggingface_hub as hub

    # The hub's errors have no common base: they include its HTTP client's own.
    try:
        listing = hub.model_info(name, timeout=_TIMEOUT_SECONDS)
    except Exception as error:
        return _cached_folder(name, error)
    files = [file.rfilename for file in listing.siblings or ()]
    graph = _choose_graph(name, files)
    # The graph comes last, so that an interrupted download never looks complete.
    needed = [
        *filter(_SETTINGS.fullmatch, files),
        *(file for file in files if file.startswith(graph) and file != graph),
        _TOKENIZER,
        graph,
    ]
    try:
        for file in needed:
            path = hub.try_to_load_from_cache(name, file, revision=listing.sha)
            if not isinstance(path, str):
                path = hub.hf_hub_download(name, file)
    except Exception as error:
        raise _unavailable(name, error) from error
    return Path(str(path).removesuffix(str(Path(graph))))


def _cached_folder(name: str, hub_error: Exception) -> Path:
    from huggingface_hub import try_to_load_from_cache
    from huggingface_hub.errors import HFValidationError

    if not isinstance(hub_error, HFValidationError):
        tokenizer = try_to_load_from_cache(name, _TOKENIZER)
        if isinstance(tokenizer, str):
            folder = Path(tokenizer).parent
            if any((folder / graph).is_file() for graph in _GRAPHS):
                return folder
    raise _unavailable(name, hub_error) from hub_error


def _unavailable(name: str, error: Exception) -> ValueError:
    from huggingface_hub.errors import HFValidationError

    status = getattr(getattr(error, "response", None), "status_code", None)
    if status in (401, 403, 404) or isinstance(error, HFValidationError):
        return ValueError(
            f"embed: {name!r} is neither a folder nor a model that the Hugging Face "
            "hub lets you read; check the spelling, or for a private or gated model "
            "run: hf auth login"
        )
    return ValueError(
        f"embed: the model {name!r} could not be downloaded from the Hugging Face hub "
        f"({type(error).__name__}: {error}); check the connection and the free disk "
        "space, or give a folder that holds the model"
    )


def _read_settings(name: str, folder: Path) -> Settings:
    def read(file: str | Path) -> Any:
        path = folder / file
        try:
            return json.loads(path.read_bytes()) if path.exists() else {}
        except ValueError as error:
            raise broken_model(name, f"{file} is not JSON: {error}") from error

    layers = {
        layer["path"]: layer["type"].rpartition(".")[2]
        for layer in read("modules.json")
    }
    place = next((path for path in layers if layers[path] == "Pooling"), "1_Pooling")
    pooling_file = Path(place, "config.json")
    if place in layers and not (folder / pooling_file).exists():
        raise broken_model(name, f"it has no {pooling_file}")
    pooling = _pooling_modes(read(pooling_file))
    if not set(pooling) <= set(_POOLING_FLAGS.values()):
        raise broken_model(name, f"its pooling {pooling} is unknown")

    sentence_config = read("sentence_bert_config.json")
    max_tokens = _max_tokens(
        stated=[
            sentence_config.get("max_seq_length"),
            read("tokenizer_config.json").get("model_max_length"),
        ],
        n_positions=read("config.json").get("max_position_embeddings"),
    )
    later_layers = set(layers.values()) - {"Transformer", "Pooling", "Normalize"}
    lower_case = bool(sentence_config.get("do_lower_case"))
    return Settings(max_tokens, lower_case, pooling, tuple(sorted(later_layers)))


def _pooling_modes(config: dict[str, Any]) -> tuple[str, ...]:
    flagged = [mode for flag, mode in _POOLING_FLAGS.items() if config.get(flag)]
    modes = config.get("pooling_mode") or flagged or "mean"
    return (modes,) if isinstance(modes, str) else tuple(modes)


def _max_tokens(stated: list[int | None], n_positions: int | None) -> int:
    """The first length stated, within what the network and the memory allow."""
    lengths = (n for n in stated if n is not None and 0 < n < _UNSTATED_TOKENS)
    bounds = (next(lengths, _DEFAULT_TOKENS), n_positions, _MOST_TOKENS)
    return int(min(n for n in bounds if n is not None and n > 0))


def _weights_of(graph: Path) -> list[Path]:
    """The files in which a graph keeps weights outside itself."""
    content = graph.read_bytes()
    names = {
        content[entry.end() : entry.end() + ord(entry[1])]
        for entry in _WEIGHTS_ENTRY.finditer(content)
    }
    paths = (graph.parent / os.fsdecode(name) for name in sorted(names))
    return [path for path in paths if path.is_file()]


def _fingerprint(paths: list[Path], settings: Settings) -> str:
    digest = sha256(json.dumps([_RECIPE_VERSION, settings]).encode())
    for path in paths:
        with path.open("rb") as file:
            digest.update(file_digest(file, "sha256").digest())
    return digest.hexdigest()
