import io
import json
import os
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing
from hashlib import sha1
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import huggingface_hub
import numpy as np
import pytest
from huggingface_hub import constants, hf_api
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from sklearn.preprocessing import normalize
from tokenizers import Tokenizer

from gabriq._prepare import embedding_cache, language_model
from gabriq._prepare.language_model import embed_texts
from tiny_model import WORDS, token_states, write_model

TEXTS = ["blue bird", "cat", "dog dog green unheard", "green cat", "red dog blue cat"]
POOLING = "1_Pooling/config.json"


def embed(texts, source, n_threads=1):
    return embed_texts(texts, source, n_threads=n_threads)


def assert_embeds(source, texts=TEXTS, pool=lambda s: s.mean(axis=0), **options):
    expected = normalize([pool(token_states(text, **options)) for text in texts])
    assert_allclose(embed(texts, source), expected, atol=1e-5)


def random_texts(n):
    rng = np.random.default_rng(0)
    return sorted(
        {" ".join(rng.choice(WORDS[2:], rng.integers(1, 9))) for _ in range(n)}
    )


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    """Keep every test away from the user's caches."""
    monkeypatch.setenv("GABRIQ_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("ORT_DISABLE_TELEMETRY", "1")
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
    return tmp_path / "cache" / "embeddings"


@pytest.fixture
def model(tmp_path):
    return write_model(tmp_path / "model")


@pytest.fixture
def computed(monkeypatch):
    """The texts that went through a network."""
    from gabriq._prepare.onnx_encoder import _Network

    texts, run = [], _Network.run

    def record(self, batch):
        texts.extend(item.text for item in batch)
        return run(self, batch)

    monkeypatch.setattr(_Network, "run", record)
    return texts


class HubHandler(BaseHTTPRequestHandler):
    """Serves a folder as the model owner/tiny."""

    def do_GET(self):
        folder = self.server.folder
        self.server.requests.append(self.path)
        files = {
            path.relative_to(folder).as_posix(): path.read_bytes()
            for path in sorted(folder.rglob("*.*"))
        }
        commit = sha1(b"".join(files.values())).hexdigest()
        siblings = [{"rfilename": name} for name in files]
        listing = {"id": "owner/tiny", "sha": commit, "siblings": siblings}
        pages = {f"/owner/tiny/resolve/main/{name}": files[name] for name in files}
        pages["/api/models/owner/tiny"] = json.dumps(listing).encode()
        body = pages.get(self.path, b"")
        self.send_response(200 if self.path in pages else 404)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", sha1(body).hexdigest())
        self.send_header("X-Repo-Commit", commit)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(model, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), HubHandler) as server:
        server.folder, server.requests = model, []
        url = f"http://127.0.0.1:{server.server_port}"
        template = url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(constants, "ENDPOINT", url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(hf_api.api, "endpoint", url)
        huggingface_hub.close_session()
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()
        huggingface_hub.close_session()


def test_a_folder_gives_unit_means_of_the_tokens(model):
    assert_embeds(model)
    assert_embeds(str(model), ["cat", "cut \ud83d", "nul \0", "cat"])
    assert embed(TEXTS, model).dtype == np.float32


@pytest.mark.parametrize(
    ("config", "pool"),
    [
        ({"pooling_mode_cls_token": True}, lambda s: s[0]),
        ({"pooling_mode": "lasttoken"}, lambda s: s[-1]),
        ({"pooling_mode": "weightedmean"}, lambda s: (np.arange(len(s)) + 1) @ s),
        (
            {"pooling_mode_mean_sqrt_len_tokens": 1, "pooling_mode_max_tokens": 1},
            lambda s: [*s.max(axis=0), *s.mean(axis=0) * np.sqrt(len(s))],
        ),
    ],
)
def test_the_stated_pooling_is_used(model, config, pool):
    assert_embeds(model)
    assert_embeds(write_model(model, files={POOLING: config}), pool=pool)


def test_a_graph_that_pools_by_itself_is_believed(model):
    write_model(model, output="sentence_embedding")
    assert_embeds(model, pool=lambda s: s.min(axis=0))


@pytest.mark.parametrize(
    ("sentence", "tokenizer", "positions", "expected"),
    [
        (None, None, None, 512),
        (3, 512, 512, 3),
        (None, 5, 514, 5),
        (None, 10**30, 514, 512),
        (None, None, 4, 4),
        (32768, None, 32768, 2048),
    ],
)
def test_long_texts_are_cut_at_the_stated_length(
    model, sentence, tokenizer, positions, expected
):
    files = {
        "sentence_bert_config.json": {"max_seq_length": sentence},
        "tokenizer_config.json": {"model_max_length": tokenizer},
        "config.json": {"max_position_embeddings": positions},
    }
    text = "cat " * (expected - 2) + "dog " * 100
    assert_embeds(write_model(model, files=files), [text], max_tokens=expected)


def test_stated_lower_casing_is_applied(model):
    write_model(model, files={"sentence_bert_config.json": {"do_lower_case": True}})
    assert_array_equal(*embed(["RED Cat", "red cat"], model))


def test_vectors_ignore_other_texts_and_threads(model, tmp_path, monkeypatch):
    texts = random_texts(9000)
    assert_embeds(model, texts)
    together = embed(texts, model)
    monkeypatch.setenv("GABRIQ_CACHE", str(tmp_path / "other"))
    assert_array_equal(embed(texts[::-70], model, n_threads=3), together[::-70])


def test_only_new_texts_are_embedded_and_none_is_stored(model, cache, computed):
    first = embed(TEXTS[:3], model)
    computed.clear()
    moved = model.rename(model.with_name("moved"))

    assert_array_equal(embed(TEXTS, moved)[:3], first)
    assert sorted(computed) == TEXTS[3:]
    (file,) = cache.iterdir()
    assert b"blue bird" not in file.read_bytes()


@pytest.mark.parametrize("apart", [False, True])
def test_new_weights_never_get_old_vectors(model, apart):
    for seed in (0, 1):
        assert_embeds(write_model(model, seed, apart=apart), seed=seed)


def test_the_cache_is_in_the_data_folder_by_default(model, tmp_path, monkeypatch):
    monkeypatch.delenv("GABRIQ_CACHE")
    monkeypatch.setenv("SCIKIT_LEARN_DATA", str(tmp_path / "data"))
    embed(TEXTS, model)
    assert list(tmp_path.glob("data/gabriq/embeddings/*.sqlite"))


def test_work_before_ctrl_c_is_kept(model, computed, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(language_model.tqdm, "update", interrupt)
        with pytest.raises(KeyboardInterrupt):
            embed(TEXTS, model)
    computed.clear()
    assert_embeds(model)
    assert len(computed) == len(TEXTS) - 1


def test_work_is_saved_before_the_end(monkeypatch):
    monkeypatch.setattr(embedding_cache, "_SAVE_SECONDS", -1)
    with (
        closing(embedding_cache.EmbeddingCache("model")) as writer,
        closing(embedding_cache.EmbeddingCache("model")) as reader,
    ):
        writer.add("cat", np.float32([1, 2]))
        assert_array_equal(reader.read(["cat", "dog"])["cat"], [1, 2])


@pytest.mark.parametrize("fault", ["no folder", "damaged", "full", "read-only"])
def test_a_failing_cache_costs_only_a_warning(model, cache, monkeypatch, fault):
    embed(TEXTS, model)
    (file,) = cache.iterdir()
    connect = sqlite3.connect

    def limited(*args, **options):
        database = connect(*args, **options)
        limit = "max_page_count" if fault == "full" else "query_only"
        database.execute(f"PRAGMA {limit} = 1")
        return database

    if fault == "no folder":
        monkeypatch.setenv("GABRIQ_CACHE", str(file))
    elif fault == "damaged":
        file.write_bytes(b"damaged" * 1000)
    else:
        monkeypatch.setattr(sqlite3, "connect", limited)
    with pytest.warns(RuntimeWarning, match="not being cached.*GABRIQ_CACHE") as caught:
        assert_embeds(model, TEXTS + random_texts(300))
    assert len(caught) == 1


@pytest.mark.slow
def test_processes_share_a_cache_and_turn_telemetry_off(model, computed, monkeypatch):
    script = """
import os, sys
from gabriq._prepare.language_model import embed_texts
assert "onnxruntime" not in sys.modules
embed_texts(sys.argv[2:], sys.argv[1], n_threads=1)
assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"
"""
    texts = random_texts(600)
    environment = {k: v for k, v in os.environ.items() if k != "ORT_DISABLE_TELEMETRY"}
    command = [sys.executable, "-W", "error", "-c", script, model]
    processes = [
        subprocess.Popen([*command, *part], env=environment)
        for part in (texts[:300], texts[100:])
    ]
    assert [process.wait() for process in processes] == [0, 0]
    assert_embeds(model, texts)
    assert computed == []


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("onnx/model.onnx", None, r"no ONNX file.*SentenceTransformer\(name\).encode"),
        ("onnx/model.onnx", "version https://git-lfs", "cannot be used.*files again"),
        ("onnx/model.onnx_data", None, "cannot be used.*model.onnx_data"),
        ("tokenizer.json", None, "no tokenizer.json"),
        ("tokenizer.json", "{", "cannot be used"),
        ("config.json", "{", "config.json is not JSON"),
        ("config.json", "[1]", "cannot be used"),
        ("modules.json", '[{"path": "2_Dense", "type": "a.Dense"}]', "layers: Dense"),
        ("modules.json", '[{"path": "1_Pooling", "type": "a.Pooling"}]', "no 1_Pool"),
    ],
)
def test_a_broken_folder_is_explained(model, file, content, message):
    write_model(model, apart=True)
    if content is None:
        (model / file).unlink()
    else:
        (model / file).write_text(content)
    with pytest.raises(ValueError, match=message):
        embed(TEXTS, model)


def test_a_classifier_is_refused(model):
    with pytest.raises(ValueError, match=r"logits.*an embedding model gives"):
        embed(TEXTS, write_model(model, output="logits"))


@pytest.mark.parametrize("package", ["onnxruntime", "tokenizers", "huggingface_hub"])
def test_a_missing_extra_is_named(model, monkeypatch, package):
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(ValueError, match=rf'{package}.*pip install "\.\[text\]"'):
        embed(TEXTS, model)


def test_only_needed_files_are_downloaded_and_only_once(hub, model):
    files = {POOLING: {"pooling_mode": "cls"}, "code.py": 0, "onnx/model_q4.onnx": 0}
    write_model(model, apart=True, files=files)
    assert_embeds("owner/tiny", pool=lambda s: s[0])
    fetched = {path.partition("/main/")[2] for path in hub.requests} - {""}
    assert fetched == {
        POOLING,
        "tokenizer.json",
        "onnx/model.onnx",
        "onnx/model.onnx_data",
    }

    hub.requests.clear()
    embed(TEXTS, "owner/tiny")
    assert hub.requests == ["/api/models/owner/tiny"]


def test_the_last_revision_fetched_works_without_the_hub(hub, model):
    for seed in (0, 1):
        write_model(model, seed)
        assert_embeds("owner/tiny", seed=seed)
    hub.shutdown()
    hub.server_close()

    assert_embeds("owner/tiny", ["red bird"], seed=1)
    with pytest.raises(ValueError, match=r"could not be downloaded.*connection"):
        embed(TEXTS, "owner/other")


@pytest.mark.parametrize("name", ["owner/typo", "owner/not--valid"])
def test_an_unknown_name_is_explained(hub, name):
    with pytest.raises(ValueError, match=r"neither a folder nor a model.*spelling"):
        embed(TEXTS, name)


def test_nothing_is_downloaded_of_a_model_without_onnx(hub, model):
    (model / "onnx/model.onnx").unlink()
    with pytest.raises(ValueError, match=r"no ONNX file.*an ONNX copy"):
        embed(TEXTS, "owner/tiny")
    assert not [path for path in hub.requests if "/resolve/" in path]


@pytest.mark.parametrize(
    "path",
    [
        *("", "typo", "./typo", "../typo", "~/typo", "~typo/a", "/typo", "a/b/c"),
        *("a/b/", "a/b.onnx", r"C:\models\a", "model/typo", Path("owner/tiny")),
    ],
)
def test_a_missing_path_is_not_sent_to_the_hub(hub, tmp_path, monkeypatch, path):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ValueError, match="there is no folder"):
        embed(TEXTS, path)
    assert hub.requests == []


@pytest.mark.parametrize("wrap", [list, np.array, csr_array])
def test_a_function_is_called_in_batches_and_never_cached(cache, wrap):
    sizes = []

    def function(batch):
        sizes.append(len(batch))
        return wrap([[int(text), 1] for text in batch])

    vectors = embed([str(i) for i in range(600)], function)
    assert_array_equal(vectors, np.float32([[i, 1] for i in range(600)]), strict=True)
    assert sizes == [256, 256, 88]
    assert not cache.exists()


def test_an_encode_method_is_preferred_to_a_call():
    class Encoder:
        def __call__(self, features):
            raise AssertionError

        def encode(self, texts):
            return [[len(text)] for text in texts]

    assert_array_equal(embed(["a", "abc"], Encoder()), [[1], [3]])


@pytest.mark.parametrize(
    ("output", "message"),
    [
        (None, "NoneType is no such matrix"),
        ([[1], [1, 2]], "no such matrix"),
        ([["1"], ["2"]], "no such matrix"),
        ([[1j], [2]], "no such matrix"),
        ([1, 2], r"shape \(2,\) for 2 texts"),
        ([[1, 2]], r"shape \(1, 2\) for 2 texts"),
        ([[], []], r"shape \(2, 0\)"),
        ([[1], [np.nan]], "NaN.*'b'"),
        ([[1e300], [1]], "too large.*'a'"),
    ],
)
def test_a_functions_output_is_checked(output, message):
    with pytest.raises(ValueError, match=message):
        embed(["a", "b"], lambda _: output)


def test_a_function_must_keep_its_width():
    with pytest.raises(ValueError, match="256 numbers, then of 44"):
        embed(["a"] * 300, lambda batch: np.eye(len(batch)))


def test_other_things_are_refused():
    with pytest.raises(ValueError, match=r"embed must be.*got bool"):
        embed(TEXTS, True)


@pytest.mark.parametrize("audience", ["terminal", "notebook", None])
def test_progress_is_shown_only_to_an_audience(model, monkeypatch, audience):
    stream = io.StringIO()
    stream.isatty = lambda: audience == "terminal"
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setattr(language_model, "_QUIET_SECONDS", 0)
    if audience == "notebook":
        monkeypatch.setitem(sys.modules, "ipykernel", sys)
    embed(TEXTS, model)
    assert ("0/5" in stream.getvalue()) == (audience is not None)


@pytest.mark.slow
def test_minilm_equals_its_raw_session_and_knows_meaning(tmp_path, monkeypatch):
    import onnxruntime

    name = "Xenova/all-MiniLM-L6-v2"
    texts = [
        "A puppy is playing in the garden.",
        "The young dog runs around outside.",
        "Interest rates rose again last month.",
        "The central bank made borrowing dearer.",
        "猫 🐈 café",
        "rain " * 300 + "sun " * 400,
    ]
    vectors = embed(texts, name, n_threads=2)
    similarity = vectors[:4] @ vectors[:4].T - np.eye(4)
    assert_array_equal(similarity.argmax(axis=1), [1, 0, 3, 2])

    (folder,) = tmp_path.glob("hub/models--*/snapshots/*")
    session = onnxruntime.InferenceSession(folder / "onnx/model.onnx")
    tokenizer = Tokenizer.from_file(folder / "tokenizer.json").compile()
    monkeypatch.setenv("GABRIQ_CACHE", str(tmp_path / "other"))
    for text, vector in zip(texts, vectors, strict=True):
        *start, last = tokenizer.encode(text, padding=None, truncation=None).ids
        ids = np.array([[*start[:511], last]])
        inputs = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        expected = normalize(session.run(None, inputs)[0].mean(axis=1))[0]
        assert_allclose(vector, expected, atol=1e-5)
        assert_array_equal(embed([text], folder)[0], vector)
