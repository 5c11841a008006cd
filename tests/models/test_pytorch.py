"""Checkpoints that have only `pytorch_model.bin`."""

import io
import json
import pickle
import sys
import types
import zipfile
from collections import OrderedDict
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import constants
from safetensors.numpy import load_file

from completion.base.errors import MidlineError
from completion.models.sources.download import download_model
from completion.models.variant import Variant
from completion.models.weights.pytorch import read_tensors
from tests.support.checkpoints import CONFIGS, write_checkpoint
from tests.support.gguf_files import some_logits
from tests.support.servers import fake_hub

STORAGES = {"float32": "FloatStorage", "float16": "HalfStorage", "bfloat16": "BFloat16Storage"}


@pytest.fixture
def save(monkeypatch):
    """Writes what `torch.save` does, with all tensors in one storage."""
    for module, names in {
        "torch": STORAGES.values(),
        "torch._utils": ["_rebuild_tensor_v2"],
    }.items():
        monkeypatch.setitem(sys.modules, module, types.ModuleType(module))
        for name in names:
            setattr(sys.modules[module], name, type(name, (), {"__module__": module}))

    def save(tensors, path, strides=None, cut=None, compression=zipfile.ZIP_STORED):
        storage = np.concatenate([each.ravel() for each in tensors.values()])
        kind = getattr(sys.modules["torch"], STORAGES[storage.dtype.name])

        class View:
            def __init__(self, start, tensor):
                steps = strides or tuple(each // tensor.itemsize for each in tensor.strides)
                self.arguments = storage, start, tensor.shape, steps, False, OrderedDict()

            def __reduce__(self):
                return sys.modules["torch._utils"]._rebuild_tensor_v2, self.arguments

        class Pickler(pickle.Pickler):
            def persistent_id(self, value):
                return ("storage", kind, "0", "cpu", storage.size) if value is storage else None

        starts = np.cumsum([0, *(each.size for each in tensors.values())]).tolist()
        views = OrderedDict(zip(tensors, map(View, starts, tensors.values()), strict=True))
        Pickler(index := io.BytesIO(), 2).dump(views)
        with zipfile.ZipFile(path, "w", compression) as archive:
            archive.writestr("model/data.pkl", index.getvalue())
            archive.writestr("model/data/0", storage[:cut].tobytes())
        return path

    return save


def test_a_file_that_torch_wrote_is_read():
    """From `torch.save` of 2 by 3 counts in three types, a slice of one, and a mask."""
    tensors = read_tensors(Path(__file__).with_name("saved_by_torch.bin"))
    found = {name: np.concatenate(list(each.floats(1))).tolist() for name, each in tensors.items()}
    assert found == {name: [[0, 1, 2], [3, 4, 5]] for name in STORAGES} | {"slice": [3, 4, 5]}


@pytest.mark.parametrize("n_shards", [1, 3])
def test_a_download_with_only_bin_files_is_the_same_model(
    tiny, tmp_path, home, save, monkeypatch, n_shards
):
    repo = write_checkpoint(tmp_path / "repo", CONFIGS["llama"])
    tensors = list(load_file(repo / "model.safetensors").items())
    (repo / "model.safetensors").unlink()
    weight_map = {}
    for shard in range(n_shards):
        name = f"pytorch_model-{shard}-of-3.bin" if n_shards > 1 else "pytorch_model.bin"
        save(part := dict(tensors[shard::n_shards]), repo / name)
        weight_map |= dict.fromkeys(part, name)
    if n_shards > 1:
        (repo / "pytorch_model.bin.index.json").write_text(json.dumps({"weight_map": weight_map}))
    monkeypatch.delitem(sys.modules, "torch")
    both = write_checkpoint(tmp_path / "both", CONFIGS["llama"])
    (both / "pytorch_model.bin").write_bytes(b"not wanted")
    with fake_hub({"acme/old": repo, "acme/both": both}) as hub:
        template = hub.url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        folder = download_model("acme/old")
        assert not list(download_model("acme/both").glob("*.bin"))
    assert np.array_equal(some_logits(folder, Variant(None)), some_logits(tiny, Variant(None)))


def test_a_pickle_that_would_run_code_is_refused(tmp_path):
    class Toucher:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    with zipfile.ZipFile(path := tmp_path / "pytorch_model.bin", "w") as archive:
        archive.writestr("model/data.pkl", pickle.dumps({"a": Toucher()}))
    with pytest.raises(MidlineError, match=r"asks to run _?io\.open"):
        read_tensors(path)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("how", "message"),
    [
        ({"strides": (1, 2)}, "not stored row after row"),
        ({"cut": 5}, "outside its storage"),
        ({"compression": zipfile.ZIP_DEFLATED}, "compressed"),
    ],
)
def test_a_tensor_that_is_not_plainly_there_is_refused(tmp_path, save, how, message):
    with pytest.raises(MidlineError, match=message):
        read_tensors(save({"a": np.ones((2, 3), np.float16)}, tmp_path / "a.bin", **how))


@pytest.mark.parametrize(
    ("content", "message"),
    [(pickle.dumps(1, 2), "before 1.6"), (b"<html>", "is damaged"), (b"", "is damaged")],
)
def test_a_file_that_is_no_zip_is_explained(tmp_path, content, message):
    (path := tmp_path / "a.bin").write_bytes(content)
    with pytest.raises(MidlineError, match=message):
        read_tensors(path)


def test_a_pickle_cannot_ask_for_gigabytes(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "a.bin", "w") as archive:
        archive.writestr("model/data.pkl", b"\x80\x02}r\x00\x00\x00\x01.")
    with pytest.raises(MidlineError, match="list of tensors is damaged"):
        read_tensors(path)
