import struct

import numpy as np
import pytest
from fuzzing import find_span, generate_mutations, is_span_mutated, read_mutants
from numpy.testing import assert_allclose

import rewild
from rewild.captures.mocap.c3d_file import write_c3d
from rewild.errors import InputError, InputWarning

INTEL, DEC, MIPS = 84, 85, 86
WALK_MM = np.arange(100)[:, None, None] + [[100, 200, 900], [-700, 50, 300], [30, 1500, 60]]
WALK_SAMPLES = np.dstack([WALK_MM, np.zeros((100, 3))])
BYTE_VALUES = [bytes([value]) for value in range(256)]
DATA_OFFSET = 1536
TWO_FRAMES = [[[1, 2, 3, 0], [4, 5, 6, 0]], [[-7, 8, 9, 0], [4, 5, 6, -1]]]


def build_c3d(
    samples,
    labels=("a", "b"),
    processor=INTEL,
    scale=-1.0,
    analog=0,
    has_counts=False,
    **point_texts,
):
    """Built from the format's description, without the library that the reader uses."""
    byte_order = ">" if processor == MIPS else "<"

    def encode_floats(values):
        if processor != DEC:
            return np.asarray(values, f"{byte_order}f4").tobytes()
        return (np.asarray(values, "<f4") * 4).view("<u2").reshape(-1, 2)[:, ::-1].tobytes()

    def encode_record(group, name, body):
        head = struct.pack("bb", len(name), group) + name.encode()
        return head + struct.pack(f"{byte_order}H", len(body) + 3) + body + b"\0"

    frame_count, point_count, _ = np.shape(samples)
    header = bytes([2, 80]) + struct.pack(f"{byte_order}5H", point_count, analog, 1, frame_count, 0)
    header += encode_floats([scale]) + struct.pack(f"{byte_order}2H", 4, 1) + encode_floats([120])
    section = bytes([1, 80, 2, processor]) + encode_record(-1, "POINT", b"")
    for name, texts in ({"LABELS": labels} | point_texts).items():
        cells = "".join(text.ljust(16) for text in texts).encode()
        section += encode_record(1, name, bytes([255, 2, 16, len(texts)]) + cells)
    if has_counts:  # the parameters repeat the header, as in real files
        section += encode_record(-2, "ANALOG", b"")
        for group, name, value in (
            (1, "USED", point_count),
            (1, "FRAMES", frame_count),
            (1, "DATA_START", 4),
            (2, "USED", analog),
        ):
            section += encode_record(
                group, name, bytes([2, 0]) + struct.pack(f"{byte_order}H", value)
            )
        for group, name, value in (1, "SCALE", scale), (1, "RATE", 120), (2, "RATE", 120):
            section += encode_record(group, name, bytes([4, 0]) + encode_floats([value]))
    words = np.hstack(
        [np.reshape(samples, (frame_count, -1)), np.full((frame_count, analog), 99)]
    ).ravel()
    data = encode_floats(words) if scale < 0 else words.astype(f"{byte_order}i2").tobytes()
    return header.ljust(512, b"\0") + section.ljust(1024, b"\0") + data


@pytest.fixture(scope="module")
def read_content(tmp_path_factory):
    path = tmp_path_factory.mktemp("c3d") / "trial.c3d"

    def read_content(content):
        path.write_bytes(content)
        return rewild.read_markers(path)

    return read_content


@pytest.mark.parametrize("processor", [INTEL, DEC, MIPS])
@pytest.mark.parametrize(("scale", "factor"), [(-0.1, 1), (0.5, 0.5)])
def test_read_markers_decodes_every_processor_and_number_format(
    read_content, processor, scale, factor
):
    markers = read_content(build_c3d(TWO_FRAMES, processor=processor, scale=scale, analog=3))

    assert (markers.names, markers.rate) == (["a", "b"], 120)
    expected = np.array([[[1, 2, 3], [4, 5, 6]], [[-7, 8, 9], [np.nan] * 3]])
    assert_allclose(markers.positions, factor * expected)


@pytest.mark.parametrize(("unit", "mm"), [("mm", 1), ("CM", 10), ("m", 1000), ("mete", 1000)])
def test_read_markers_converts_units_to_mm(read_content, unit, mm):
    assert read_content(build_c3d(TWO_FRAMES, UNITS=[unit])).positions[0, 0, 0] == mm


def test_read_markers_treats_zeros_and_nan_as_gaps_but_not_large_residuals(read_content):
    markers = read_content(build_c3d([[[0, 0, 0, 0], [1, np.nan, 1, 0], [1, 2, 3, 1e12]]], "abc"))

    assert_allclose(markers.positions[0], [[np.nan] * 3, [np.nan] * 3, [1, 2, 3]])


def test_read_markers_omits_modeled_points(read_content):
    labels = ["RCLA", "KneeAngle", "S:CentreOfMass", "PELO", "PELA", "PELL", "PELP", "S:toe"]
    samples = np.arange(1, 33).reshape(1, 8, 4)

    markers = read_content(build_c3d(samples, labels[:5], LABELS2=labels[5:], ANGLES=["KneeAngle"]))

    assert markers.names == ["RCLA", "S:toe"]
    assert_allclose(markers.positions[0], [[1, 2, 3], [29, 30, 31]])


def test_read_markers_warns_and_returns_complete_frames_of_truncated_file(read_content):
    with pytest.warns(InputWarning, match=r"trial\.c3d ends early: only 1 of its 2 frames"):
        markers = read_content(build_c3d(TWO_FRAMES)[:-5])

    assert_allclose(markers.positions, [[[1, 2, 3], [4, 5, 6]]])


@pytest.mark.parametrize("truncated_bytes", [0, 1000])
def test_read_markers_keeps_positions_despite_wrong_header_count(read_content, truncated_bytes):
    content = build_c3d(WALK_SAMPLES, "abc", analog=5, has_counts=True)
    mutations = generate_mutations([2, 3, 4, 5, 6, 8, 9, 15, 16, 17], BYTE_VALUES, 100, 1)

    accepted = read_mutants(read_content, content[: len(content) - truncated_bytes], mutations)

    assert len(accepted) >= 0.6 * len(mutations)
    for _, markers in accepted:
        frame_count = len(markers.positions) if truncated_bytes else None
        assert_allclose(markers.positions, WALK_MM[:frame_count])


@pytest.mark.parametrize("content", [b"", b"Frame\tTime\n" * 200, build_c3d(TWO_FRAMES)[:1540]])
def test_read_markers_rejects_other_files_by_name(read_content, content):
    with pytest.raises(InputError, match=r"trial\.c3d.*Export"):
        read_content(content)


def test_read_markers_ignores_mutations_of_unused_bytes(read_content):
    content = build_c3d(WALK_SAMPLES, "abc", analog=1, has_counts=True, DESCRIPTIONS=["left toe"])
    analog_offsets = range(DATA_OFFSET + 48, len(content), 52)[:20]
    offsets = [*range(24, 44), *find_span(content, b"left toe"), *analog_offsets]
    mutations = generate_mutations(offsets, BYTE_VALUES, 100)

    accepted = read_mutants(read_content, content, mutations)

    assert len(accepted) == len(mutations)
    for _, markers in accepted:
        assert (markers.names, markers.rate) == (["a", "b", "c"], 120)
        assert_allclose(markers.positions, WALK_MM)


def test_read_markers_confines_mutated_sample_to_its_point(read_content):
    content = build_c3d(WALK_SAMPLES, "abc")
    mutations = generate_mutations(range(DATA_OFFSET, len(content)), BYTE_VALUES, 100)

    accepted = read_mutants(read_content, content, mutations)

    assert len(accepted) == len(mutations)
    for mutation, markers in accepted:
        is_intact = np.ones(WALK_MM.shape[:2], bool)
        is_intact.flat[[(offset - DATA_OFFSET) // 16 for offset in mutation]] = False
        assert_allclose(markers.positions[is_intact], WALK_MM[is_intact])


def test_read_markers_keeps_unmutated_fields_of_corrupt_metadata(read_content):
    content = build_c3d(WALK_SAMPLES, "abc", analog=5, has_counts=True, UNITS=["cm"])
    frame_number_span, rate_span = range(6, 10), range(20, 24)
    labels_span = range(content.index(b"LABELS") - 2, content.index(b"UNITS") - 2)
    unit_span = range(labels_span.stop, content.index(b"ANALOG") - 2)
    offsets = [*range(24), *range(512, content.rindex(b"RATE") + 13)]
    mutations = generate_mutations(offsets, BYTE_VALUES, 1000)

    accepted = read_mutants(read_content, content, mutations)

    assert len(accepted) >= 0.6 * len(mutations)
    for mutation, markers in accepted:
        assert markers.positions.shape[1:] == (len(markers.names), 3), mutation
        assert markers.rate == 120 or is_span_mutated(mutation, rate_span), mutation
        if not is_span_mutated(mutation, labels_span):
            assert markers.names == ["a", "b", "c"], mutation
        scales = (1, 10, 1000) if is_span_mutated(mutation, unit_span) else (10,)
        # Two mutations can destroy both copies of the frame count. The frames read are still exact.
        is_count_lost = len(mutation) > 1 and is_span_mutated(mutation, frame_number_span)
        expected = WALK_MM[: len(markers.positions)] if is_count_lost else WALK_MM
        assert any(np.array_equal(markers.positions, scale * expected) for scale in scales), (
            mutation
        )


def test_read_markers_rejects_corrupt_record_before_units(read_content):
    content = build_c3d(TWO_FRAMES, JUNK=["x"], UNITS=["m"])

    with pytest.raises(InputError, match="damaged parameters before UNITS"):
        read_content(content.replace(b"\4\1JUNK", b"\0\1JUNK"))


def test_read_markers_rejects_corrupt_point_group_id(read_content):
    content = build_c3d(TWO_FRAMES, UNITS=["m"])

    with pytest.raises(InputError, match="damaged parameters before LABELS"):
        read_content(content.replace(b"\5\xffPOINT", b"\5\xf0POINT"))


def test_read_markers_accepts_any_label_count(tmp_path):
    for count in range(1, 60):  # the byte after LABELS can be any, such as the 2 of LABELS2
        write_c3d(
            tmp_path / "a.c3d", [f"m{n:03d}" for n in range(count)], 100, np.ones((2, count, 3))
        )

        assert len(rewild.read_markers(tmp_path / "a.c3d").names) == count


def test_read_markers_reads_more_frames_than_header_can_count(tmp_path):
    positions = np.arange(1.0, 66_001)[:, None, None] * np.ones((1, 1, 3))
    positions[5] = np.nan
    write_c3d(tmp_path / "long.c3d", ["a"], 240, positions)

    assert_allclose(rewild.read_markers(tmp_path / "long.c3d").positions, positions)
