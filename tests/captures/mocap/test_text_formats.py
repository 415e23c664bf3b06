import re
from functools import partial

import numpy as np
import pytest
from fuzzing import find_span, generate_mutations, is_span_mutated, read_mutants
from numpy.testing import assert_allclose

import rewild
from rewild.errors import InputError, InputWarning

TRC = """PathFileType|4|(X/Y/Z)|walk.trc
DataRate|CameraRate|NumFrames|NumMarkers|Units
50.0|50.0|3|2|cm
Frame#|Time|Rex:l hip|||toe||
||X1|Y1|Z1|X2|Y2|Z2

7|0.12|1.5|2|3|4|5|6
8|0.14||||7|8|9
9|0.16|-1.5|2|3|||
""".replace("|", "\t")
GAP = [np.nan] * 3
POSITIONS = np.array([[[15, 20, 30], [40, 50, 60]], [GAP, [70, 80, 90]], [[-15, 20, 30], GAP]])
DOGS = """fps 60
subject d19
markers 2
frame_num poll l_shdr
12 0.015 0.02 0.03\t0.04 0.05 0.06
13 NaN NaN NaN 0.07 0.08 0.09
14 -0.015 0.02 0.03 NaN NaN NaN"""


@pytest.fixture(scope="module")
def read_content(tmp_path_factory):
    directory = tmp_path_factory.mktemp("tables")

    def read_content(text, name="walk.TRC"):
        (directory / name).write_bytes(text.encode())
        return rewild.read_markers(directory / name)

    return read_content


@pytest.mark.parametrize(
    "text",
    [
        TRC,
        "\ufeff" + TRC.replace("\n", "\t\r\n"),
        TRC.replace("\n\n", "\n").replace("\ttoe", "\t toe "),
        TRC.replace(".", ","),
        TRC.replace("3\t\t\t\n", "3\n"),
        TRC.replace("\t\t\t\t7", "\tNaN\tNaN\tNaN\t7").replace("3\t\t\t\n", "3\t0\t0\t0"),
        TRC.replace("50.0\t50.0\t3\t2", "0\t0\t3\t99"),
    ],
)
def test_read_markers_accepts_trc_dialects(read_content, text):
    markers = read_content(text)

    assert markers.names == ["Rex:l hip", "toe"]
    assert markers.rate == pytest.approx(50)
    assert_allclose(markers.positions, POSITIONS)


def test_read_markers_treats_omitted_row_as_gap_and_extra_columns_as_unlabeled(read_content):
    markers = read_content(TRC + "11\t0.20\t1\t1\t1\t2\t2\t2\t3\t3\t3\n")

    assert markers.names[2] == ""
    assert_allclose(markers.positions[3:, :, 0], [GAP, [10, 20, 30]])


def test_read_markers_omits_joint_centers(read_content):
    assert read_content(TRC.replace("toe", "R_HJC_reg")).names == ["Rex:l hip"]


def test_read_markers_warns_and_returns_complete_frames_of_truncated_trc(read_content):
    with pytest.warns(InputWarning, match="ends early: only 1 of its 3"):
        markers = read_content(TRC[: TRC.index("\n9")] + ".2")

    assert_allclose(markers.positions, POSITIONS[:1])


def test_read_markers_prefers_times_to_inconsistent_rate(read_content):
    with pytest.warns(InputWarning, match="DataRate of 100"):
        assert read_content(TRC.replace("50.0", "100")).rate == pytest.approx(50)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("cm", "in", 'unknown unit "in"'),
        ("\t5\t6", "\t5", "line 7 lacks a cell"),
        ("1.5\t2", "1.5x\t2", "line 7: .*1.5x"),
        ("\n9", "\n8", "frame 8 after frame 8"),
        ("\n9", "\n9000000000", "skips frame numbers"),
        ("Frame#", "", 'no header line that starts with "Frame#"'),
        ("hip\t\t\t", "hip\t", "does not name every third column"),
    ],
)
def test_read_markers_reports_cause_of_invalid_trc(read_content, old, new, cause):
    with pytest.raises(InputError, match=f"walk.TRC.*{cause}"):
        read_content(TRC.replace(old, new))


def test_read_markers_converts_3ddogs_meters_to_mm(read_content):
    markers = read_content(DOGS, "101.txt")

    assert (markers.names, markers.rate) == (["poll", "l_shdr"], 60)
    assert_allclose(markers.positions, POSITIONS)


REPLACEMENTS = [*"\t\n -.0e9x", "", "inf"]
FORMATS = [(TRC, "a.trc", 50), (DOGS, "a.txt", 60)]


def list_line_spans(text):
    """Each span includes both adjacent line breaks, since mutating either changes the line."""
    return [range(line.start() - 1, line.end() + 1) for line in re.finditer(".+", text)]


@pytest.mark.parametrize(("text", "name", "rate"), FORMATS, ids=["trc", "3ddogs"])
def test_read_markers_ignores_mutations_of_unused_header_fields(read_content, text, name, rate):
    original_names = read_content(text, name).names
    offsets = find_span(text, "(X/Y/Z)" if text == TRC else "subject d19")
    mutations = generate_mutations(offsets, REPLACEMENTS, 100)

    accepted = read_mutants(partial(read_content, name=name), text, mutations)

    assert len(accepted) == len(mutations)
    for _, markers in accepted:
        assert (markers.names, markers.rate) == (original_names, rate)
        assert_allclose(markers.positions, POSITIONS)


@pytest.mark.parametrize(("text", "name", "rate"), FORMATS, ids=["trc", "3ddogs"])
def test_read_markers_keeps_unmutated_lines_of_corrupt_text(read_content, text, name, rate):
    original_names, line_spans = read_content(text, name).names, list_line_spans(text)
    row_spans, names_span = line_spans[-3:], line_spans[3]
    rate_spans = [*line_spans[1:3], *row_spans] if text == TRC else line_spans[:1]
    unit_spans = line_spans[1:3] if text == TRC else []
    mutations = generate_mutations(range(len(text)), REPLACEMENTS, 1000, max_edit_count=4)

    accepted = read_mutants(partial(read_content, name=name), text, mutations)

    assert len(accepted) >= 0.15 * len(mutations)
    for mutation, markers in accepted:
        assert markers.positions.shape[1:] == (len(markers.names), 3), mutation
        assert 0 < markers.rate < np.inf and not np.isinf(markers.positions).any(), mutation
        assert markers.rate == rate or is_span_mutated(mutation, *rate_spans), mutation
        assert markers.names[:2] == original_names or is_span_mutated(mutation, names_span)
        scales = (0.1, 1, 100) if is_span_mutated(mutation, *unit_spans) else (1,)
        # A mutated frame number can move the other rows to other indices.
        is_renumbered = is_span_mutated(mutation, *(span[:4] for span in row_spans))
        for index, span in enumerate(row_spans):
            if not is_span_mutated(mutation, span):
                frames = markers.positions if is_renumbered else [markers.positions[index]]
                assert any(
                    np.allclose(frame[:2], scale * POSITIONS[index], equal_nan=True)
                    for frame in frames
                    for scale in scales
                ), mutation
