"""A language model small enough to write in a test and to compute by hand."""

import json

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

WORDS = ["[UNK]", "[CLS]", "red", "green", "blue", "cat", "dog", "bird"]
WIDTH = 6


def weights(seed):
    return np.random.default_rng(seed).normal(size=(len(WORDS), WIDTH)).astype("f4")


def token_states(text, seed=0, max_tokens=512):
    """Each token's weights plus their sum over the text, which padding would change."""
    ids = [1, *(WORDS.index(word) if word in WORDS else 0 for word in text.split())]
    rows = weights(seed)[ids[:max_tokens]].astype(float)
    return rows + rows.sum(axis=0)


def write_model(folder, seed=0, output="last_hidden_state", apart=False, files=()):
    """Write the model and more JSON `files`. Weights `apart` get their own file."""
    (folder / "onnx").mkdir(parents=True, exist_ok=True)
    nodes = [
        helper.make_node("Gather", ["weights", "input_ids"], ["rows"]),
        helper.make_node("ReduceSum", ["rows"], ["total"], axes=[1]),
        helper.make_node("Add", ["rows", "total"], ["states"]),
        helper.make_node("ReduceMin", ["states"], [output], axes=[1], keepdims=0)
        if output == "sentence_embedding"
        else helper.make_node("Identity", ["states"], [output]),
    ]
    graph = helper.make_graph(
        nodes,
        "tiny",
        [helper.make_tensor_value_info("input_ids", TensorProto.INT64, ["n", "t"])],
        [helper.make_tensor_value_info(output, TensorProto.FLOAT, None)],
        [numpy_helper.from_array(weights(seed), "weights")],
    )
    opsets = [helper.make_opsetid("", 12)]
    (folder / "onnx/model.onnx_data").unlink(missing_ok=True)
    onnx.save(
        helper.make_model(graph, opset_imports=opsets, ir_version=8),
        folder / "onnx/model.onnx",
        save_as_external_data=apart,
        location="model.onnx_data",
        size_threshold=0,
    )
    for name, content in {"tokenizer.json": _tokenizer(), **dict(files)}.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(json.dumps(content))
    return folder


def _tokenizer():
    first = {"SpecialToken": {"id": "[CLS]", "type_id": 0}}
    a, b = ({"Sequence": {"id": name, "type_id": 0}} for name in "AB")
    return {
        "version": "1.0",
        # Published files carry padding like this, left over from training.
        "padding": {
            "strategy": {"Fixed": 16},
            "direction": "Right",
            "pad_to_multiple_of": None,
            "pad_id": 0,
            "pad_type_id": 0,
            "pad_token": "[UNK]",
        },
        "added_tokens": [],
        "pre_tokenizer": {"type": "WhitespaceSplit"},
        "post_processor": {
            "type": "TemplateProcessing",
            "single": [first, a],
            "pair": [first, a, b],
            "special_tokens": {
                "[CLS]": {"id": "[CLS]", "ids": [1], "tokens": ["[CLS]"]}
            },
        },
        "model": {
            "type": "WordLevel",
            "vocab": {word: i for i, word in enumerate(WORDS)},
            "unk_token": "[UNK]",
        },
    }
