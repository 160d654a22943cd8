from dataclasses import fields

import numpy as np
import pytest
from support import scan

import pcgc
from pcgc.codec.options import DecodeOptions, EncodeOptions
from pcgc.errors import InputError, ModelError, OptionError

POINTS = np.array([[1, 2, 3], [40, 50, 60]])


def test_a_cloud_an_array_and_records_are_all_taken():
    table = np.column_stack([POINTS, [7, 8]])
    named = pcgc.decode_cloud(pcgc.encode(table, columns="x,y,z,label"))
    assert named.fields["label"].tolist() == [7, 8]
    assert pcgc.encode(named) == pcgc.encode(named.records) == pcgc.encode(table, columns=["x", "y", "z", "label"])
    decoded = pcgc.decode(pcgc.encode(named))
    assert decoded.dtype == np.float64 and np.array_equal(decoded, POINTS)


@pytest.mark.parametrize("options", [{}, {"quality": 3}, {"any_order": True}, {"geometry_only": True}], ids=str)
def test_the_input_is_never_touched(options):
    records = scan(3, 50)
    records.flags.writeable = False
    assert pcgc.info(pcgc.encode(records, **options))["points"] == len(records)


def test_masked_rows_are_no_points():
    masked = np.ma.array([*POINTS, [9, 9, 9]], mask=[[0, 0, 0], [0, 0, 0], [0, 1, 0]])
    encoded = pcgc.encode_with_summary(masked)
    assert (encoded.points, encoded.skipped) == (2, 1) and np.array_equal(pcgc.decode(encoded.stream), POINTS)


@pytest.mark.parametrize("points", [np.array([[2**60 + 1, 0, 0]]), [[2**60 + 1, 0.5, 0]]], ids=["array", "list"])
def test_a_whole_number_that_a_float_would_change_is_refused(points):
    with pytest.raises(InputError, match="too large to keep exactly"):
        pcgc.encode(points)


def test_a_stream_is_bytes_of_any_kind_or_a_path(tmp_path):
    stream, path = pcgc.encode(POINTS), tmp_path / "a.pcgc"
    path.write_bytes(stream)
    for given in (bytearray(stream), memoryview(stream), path, str(path)):
        assert np.array_equal(pcgc.decode(given), POINTS)
        assert len(pcgc.decode_cloud(given).records) == pcgc.info(given)["points"] == 2


@pytest.mark.parametrize(
    "stream", [None, 5, [1, 2], "missing.pcgc", "n" * 5000, "a\0b", "."], ids=lambda s: repr(s)[:9]
)
def test_what_is_no_stream_is_refused(stream):
    with pytest.raises(InputError):
        pcgc.decode(stream)


@pytest.mark.parametrize(
    "value", [object(), 1j, [None], {"a": 1}, np.zeros((2, 2)), b"1"], ids=lambda v: type(v).__name__
)
def test_any_option_of_the_wrong_type_is_an_option_error(value):
    stream = pcgc.encode(POINTS)
    for verb, given, kind in ((pcgc.encode, POINTS, EncodeOptions), (pcgc.decode, stream, DecodeOptions)):
        for option in fields(kind):
            with pytest.raises(OptionError):
                verb(given, **{option.name: value})


@pytest.mark.parametrize("options", [{"lossless": "no"}, {"quality": "5"}, {"quality": True}, {"qualty": 5}], ids=str)
def test_text_for_a_value_or_a_misspelt_name_is_an_option_error(options):
    with pytest.raises(OptionError):
        pcgc.encode(POINTS, **options)


def test_numpy_scalars_and_none_are_good_values():
    options = {"quality": np.int8(5), "fast": np.True_, "voxel_size": np.float32(2), "drop": None}
    assert pcgc.encode(POINTS, **options) == pcgc.encode(POINTS, quality=5, fast=True, voxel_size=2)


@pytest.mark.parametrize("model", ["missing.safetensors", "n" * 5000], ids=["missing", "overlong"])
def test_a_model_that_cannot_be_read_is_refused_even_for_a_scan(model):
    with pytest.raises(ModelError, match="cannot read the model"):
        pcgc.encode(POINTS, model=model)
