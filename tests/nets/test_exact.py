from functools import partial

import numpy as np
import pytest
import safetensors.numpy
from neon_source import NEON
from support import far_blobs, sweep

import pcgc
from pcgc.codec.models import shipped_model
from pcgc.errors import ModelError
from pcgc.nets.backends.compiled import CompiledBackend
from pcgc.nets.backends.cuda import TorchBackend
from pcgc.nets.backends.kernel import Kernel
from pcgc.nets.layers import SIGNED, Scope, convolve, pointwise
from pcgc.nets.model import Model, read_model
from pcgc.nets.shipped import shipped_path
from pcgc.nets.weights import dequantise, quantise
from pcgc.runtime.library import instruction_sets, kernel_set
from pcgc.runtime.threads import Workers

BACKENDS = {name: partial(CompiledBackend, Kernel(name)) for name in instruction_sets()}
# NEON's source names no instruction, so any processor can check its arithmetic.
BACKENDS["neon's source"] = partial(CompiledBackend, Kernel("neon", lambda name, _: NEON.address(name, kernel_set())))
WRAPPING = np.int32([2**31 - 1, -(2**31), -1])  # each differs from the last by a positive int32
each_backend = pytest.mark.parametrize("make_backend", BACKENDS.values(), ids=BACKENDS)


@each_backend
@pytest.mark.parametrize("name", ["dense", "dense-2", "dense-3", "sparse"])
def test_every_shipped_layer_equals_integer_arithmetic_at_its_worst_inputs(name, make_backend):
    model, random = shipped_model(name), np.random.default_rng(0)
    backend = make_backend(model.weights, Workers(1))
    for layer in model.context.layers + (model.autoencoder.layers if model.autoencoder else []):
        weights, (low, high) = model.weights[layer.name], layer.source
        worst = np.where(weights.weight.T[:32] > 0, high, low)
        x = np.vstack([worst, low + high - worst, random.integers(low // 8, high // 8 + 1, (16, layer.inputs))])
        sums = x @ weights.weight.astype(np.int64) + weights.bias
        assert abs(sums).max() < 2**24
        found = pointwise(backend, layer, backend.constant(x))
        assert np.array_equal(found, np.clip(sums >> weights.shift, *layer.target))


@each_backend
@pytest.mark.parametrize("rows", [1, 7, 41, 4100])
@pytest.mark.parametrize(("channels", "outputs"), [(1, 1), (2, 17), (3, 48), (8, 33), (16, 32), (3, 60), (12, 128)])
def test_layers_of_any_size_equal_integer_arithmetic(make_backend, rows, channels, outputs):
    random, scope = np.random.default_rng(0), Scope("test")
    wide, narrow = scope.linear("wide", 27 * channels, outputs), scope.linear("narrow", channels, outputs)
    weights = {
        layer.name: quantise(layer, random.normal(size=(layer.inputs, outputs)) / 3, random.normal(size=outputs))
        for layer in scope.layers
    }
    x, table = random.integers(-1023, 1024, (rows, channels)), random.integers(-1, rows, (rows, 27), np.int32)
    table[random.random(table.shape) < np.linspace(0, 1.1, rows)[:, None]] = -1  # from all neighbours to none

    def expected(layer, x, onto=0):
        own = weights[layer.name]
        return np.clip((x @ own.weight.astype(np.int64) + own.bias >> own.shift) + onto, *SIGNED)

    with Workers(2) as workers:
        backend = make_backend(weights, workers)
        convolved = convolve(backend, wide, backend.constant(x), table)
        added = pointwise(backend, narrow, backend.constant(x), convolved)
    assert np.array_equal(convolved, expected(wide, np.pad(x, ((0, 1), (0, 0)))[table].reshape(rows, -1)))
    assert np.array_equal(added, expected(narrow, x, convolved))


@each_backend
def test_the_widest_layer_that_a_model_may_have_is_exact(make_backend):
    layer, random = Scope("test").linear("attend", 2, 27 * 1024), np.random.default_rng(0)
    weights = quantise(layer, np.zeros((2, layer.outputs)), random.integers(-9, 9, layer.outputs))
    backend = make_backend({layer.name: weights}, Workers(1))
    assert np.array_equal(
        pointwise(backend, layer, backend.constant(np.ones((1, 2))))[0], weights.bias >> weights.shift
    )


@each_backend
def test_attention_is_exact_for_every_message_and_share(make_backend):
    backend, (messages, shares) = make_backend({}, Workers(1)), np.mgrid[-1023:1024, :65]
    received = backend.gather(backend.padded(backend.constant(messages)), np.arange(2047, dtype=np.int32)[:, None])
    assert np.array_equal(backend.weigh(received, backend.constant(shares)), messages * shares >> 6)


def test_quantised_weights_stay_close_to_the_floats():
    layer, random = Scope("test").linear("layer", 432, 32), np.random.default_rng(0)
    weight, bias = random.normal(size=(432, 32)) / 20, random.normal(size=32)
    quantised = quantise(layer, weight, bias)
    assert quantised.fits(layer)
    for restored, original in zip(dequantise(quantised), (weight, bias), strict=True):
        np.testing.assert_allclose(restored, original, atol=0.002)


VOXELS = {"geometry_only": True, "cube_size": 64}  # a cube size rules out the scan coder


@pytest.fixture(scope="module", params=["dense", "sparse"])
def coded(request):
    """Points, their stream under that model, and what it decodes to."""
    points = far_blobs(12) if request.param == "dense" else sweep(4, 200)
    stream = pcgc.encode(points, quality=5, **VOXELS)
    assert pcgc.info(stream)["model"]["name"].startswith(request.param)
    return points, stream, pcgc.decode(stream)


@pytest.mark.parametrize(
    "make_backend", [*BACKENDS.values(), lambda weights, _: TorchBackend(weights, "cpu")], ids=[*BACKENDS, "torch"]
)
def test_every_backend_writes_and_reads_the_same_streams(coded, make_backend, monkeypatch):
    points, stream, expected = coded
    monkeypatch.setattr(
        "pcgc.codec.surface.decoder.backend_for", lambda weights, _, workers: make_backend(weights, workers)
    )
    assert pcgc.encode(points, quality=5, **VOXELS) == stream
    assert np.array_equal(pcgc.decode(stream), expected)


@pytest.mark.parametrize(
    ("tensor", "change", "cause"),
    [
        ("context.stem.weight", lambda value: np.full_like(value, 30_000), "too large to be exact"),
        ("context.stem.bias", lambda value: value[1:], "wrong shape"),
        ("y_cdfs", lambda value: value // 2, "y_cdfs is malformed"),
        ("y_cdfs", lambda value: np.c_[value[:, :1], value[:, :3] * 0 + WRAPPING, value[:, 4:]], "y_cdfs is malformed"),
        ("sigmoid", lambda value: value * 0, "sigmoid table"),
        ("description", lambda value: value[:20], "not a usable pcgc model"),
    ],
)
def test_a_faulty_model_is_refused(tmp_path, tensor, change, cause):
    tensors = safetensors.numpy.load_file(shipped_path("dense"))
    safetensors.numpy.save_file(tensors | {tensor: change(tensors[tensor])}, tmp_path / "model")
    with pytest.raises(ModelError, match=cause):
        read_model(tmp_path / "model", Model)


def test_a_file_that_is_no_model_is_refused(tmp_path):
    (tmp_path / "model").write_bytes(b"\x80\x04pickle")
    with pytest.raises(ModelError, match="not a usable pcgc model"):
        pcgc.encode(sweep(), model=tmp_path / "model")
