"""Defects injected into a simulated capture are listed on the review page and corrected there."""

import csv
import json
import shutil

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright
from pycocotools import mask as rle
from running import list_jobs, read_dataset, run_snakemake

from rewild import read_markers
from rewild.artifacts.labels import FrameLabels
from rewild.artifacts.masks import FrameQuality, SegmentedFrame, write_segmented_frames
from rewild.captures.mocap.c3d_file import write_c3d
from rewild.captures.row_correction import MaskClick, RowCorrection
from rewild.captures.sheet import read_sheet
from rewild.geometry.boxes import Box
from rewild.io.tables import write_csv
from rewild.io.video import open_video_writer, read_frames
from rewild.models.manifest import ModelManifest
from rewild.quality.review import job as review_job
from rewild.simulator.capture import write_capture
from rewild.simulator.scene import Scene
from rewild.simulator.sheet import build_sheet_row
from rewild.stages.segment.frame_filter import FrameFilter
from rewild.stages.segment.segmenter import load_segmenter
from rewild.stages.segment.settings import SegmentParameters

FRAME_COUNT, SIZE = 12, (960, 540)
SHIFTED_LABELS_FRAME, MISSING_LEG_FRAME, EXTRA_MARKER_FRAME = 3, 6, 9
MARKUP_NAME = "</script><b>é"


def inject_defects(capture):
    """Erase a leg, add an untracked marker and shift the mocap, each in a different frame."""
    truth = np.load(capture / "truth/truth.npz")
    tracks_px = dict(
        zip(truth["names"], truth["xy"].round().astype(int).swapaxes(0, 1), strict=True)
    )
    frames = list(read_frames(capture / "video.mp4", range(FRAME_COUNT)))
    hock_px, paw_px = (
        tracks_px["r_hock"][MISSING_LEG_FRAME],
        tracks_px["r_meta_tars"][MISSING_LEG_FRAME],
    )
    leg_mask = cv2.line(np.zeros(SIZE[::-1], np.uint8), hock_px, paw_px, 1, 44) > 0
    frames[MISSING_LEG_FRAME][leg_mask] = Scene(4, SIZE).render_frame(30).marked[leg_mask]
    flank_px = (
        tracks_px["r_grt_trc"][EXTRA_MARKER_FRAME] + tracks_px["r_shdr"][EXTRA_MARKER_FRAME]
    ) // 2
    cv2.circle(frames[EXTRA_MARKER_FRAME], flank_px, 3, (240, 240, 240), -1, cv2.LINE_AA)
    with open_video_writer(capture / "video.mp4", SIZE, 30) as write_frame:
        for frame in frames:
            write_frame(frame)
    markers = read_markers(capture / "markers.c3d")
    markers.positions[34:37, :, 2] += 25  # the samples around SHIFTED_LABELS_FRAME
    write_c3d(capture / "markers.c3d", markers.names, markers.rate, markers.positions)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    directory = tmp_path_factory.mktemp("review")
    write_capture(directory / "walk_4", 4, FRAME_COUNT, SIZE)
    write_capture(directory / "walk_1", 1, 3, SIZE)
    inject_defects(directory / "walk_4")
    write_csv(
        directory / "captures.csv",
        [build_sheet_row(4), build_sheet_row(1) | {"sequence": MARKUP_NAME}],
    )
    (directory / "config.yaml").write_text("captures: captures.csv\nsegment: {key_frame_motion: 0}")
    run_snakemake(directory, "review", "lab_dataset")
    return directory


@pytest.fixture
def page():
    names = "chromium", "chromium-browser", "google-chrome"
    if not (executable := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip("needs Chromium or Chrome on the PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable, args=["--disable-quic"])
        page, errors = browser.new_page(), []
        page.on("pageerror", errors.append)
        yield page
        assert errors == []


def download_corrections(page):
    with page.expect_download() as download:
        page.keyboard.press("s")
    assert download.value.suggested_filename == "corrections.json"
    return download.value.path().read_text("utf-8")


def test_datasets_omit_and_list_rejected_frames(study):
    for name in "wild", "lab":
        with (study / f"results/{name}/left_out.csv").open(encoding="utf-8-sig") as file:
            reasons = {int(row["frame"]): row["reason"] for row in csv.DictReader(file)}
        dataset_frames = {
            image["frame"]
            for _, image, *_ in read_dataset(study / "results" / name)
            if image["sequence"] == "walk_4"
        }

        assert "labels are not on" in reasons[SHIFTED_LABELS_FRAME]
        assert "missing from the mask" in reasons[MISSING_LEG_FRAME]
        assert dataset_frames == set(range(FRAME_COUNT)) - {SHIFTED_LABELS_FRAME, MISSING_LEG_FRAME}


def test_review_page_lists_defective_frames_first(study, page):
    page.goto((study / "results/review/index.html").as_uri())

    top_entries = sorted(page.locator("#worst button").all_inner_texts()[:3])
    expected_reasons = {
        SHIFTED_LABELS_FRAME: "labels are not on",
        MISSING_LEG_FRAME: "missing from the mask",
        EXTRA_MARKER_FRAME: "marker is left",
    }
    for text, (frame, reason) in zip(top_entries, expected_reasons.items(), strict=True):
        assert text.startswith(f"walk_4, frame {frame}") and reason in text


def test_review_page_renders_each_view_and_overlay(study, page):
    page.goto((study / "results/review/index.html").as_uri())

    page.select_option("#filter", label=MARKUP_NAME)
    page.locator("#scrub").fill("1")
    page.keyboard.press("ArrowRight")
    expect(page.locator("#title")).to_have_text(f"{MARKUP_NAME}, frame 2")
    screenshots = set()
    for key, view in ("1", "lab"), ("2", "clean"), ("3", "wild"), ("m", "wild"), ("l", "wild"):
        page.keyboard.press(key)
        page.wait_for_selector(f"canvas[data-shows$='2 {view}']")
        screenshots.add(page.locator("canvas").screenshot())
    assert len(screenshots) == 5


def test_corrections_survive_reload_and_rerun_only_their_sequence(study, page, tmp_path):
    study = shutil.copytree(study, tmp_path / "study")
    orphaned_entry = {
        "sequence": "deleted_row",
        "camera": None,
        "drop": True,
        "drop_frames": [],
        "clicks": [],
    }
    (study / "corrections.json").write_text(json.dumps({"sequences": [orphaned_entry]}))
    assert list_jobs(run_snakemake(study, "review")) == ["review"]
    page.goto((study / "results/review/index.html").as_uri())
    page.select_option("#filter", label=MARKUP_NAME)
    page.locator("#scrub").fill("0")
    page.keyboard.press("d")
    page.keyboard.press("ArrowRight")
    page.wait_for_selector("canvas[data-shows$='1 clean']")
    for _ in range(2):
        page.locator("canvas").click(button="right")  # the center of the dog
    page.keyboard.press("u")
    page.reload()
    expect(page.locator("#status")).to_have_text("Unsaved corrections to 1 sequence.")

    (study / "corrections.json").write_text(text := download_corrections(page), "utf-8")
    jobs = list_jobs(run_snakemake(study, "review"))

    preserved_entry, new_entry = json.loads(text)["sequences"]
    (click,) = new_entry["clicks"]
    assert preserved_entry == orphaned_entry
    assert new_entry["drop_frames"] == [0]
    assert (click["frame"], click["add"]) == (1, False)
    assert jobs == ["composite", "dataset", "matte", "review", "review_view", "segment"]
    assert (study / "corrections.json").read_text("utf-8") == text
    masks = {
        image["frame"]: rle.decode(annotation["segmentation"])[round(click["y"]), round(click["x"])]
        for _, image, annotation, _ in read_dataset(study / "results/wild")
        if image["sequence"] == MARKUP_NAME
    }
    assert 0 not in masks and not masks.get(1) and masks[2]
    page.reload()
    expect(page.locator("#status")).to_have_text("No new corrections.")


def test_wild_dataset_omits_dropped_sequence(study, tmp_path):
    study = shutil.copytree(study, tmp_path / "study")
    sequences = [{"sequence": "walk_4", "drop": True}]
    (study / "corrections.json").write_text(json.dumps({"sequences": sequences}))

    run_snakemake(study, "wild_dataset")

    entries = read_dataset(study / "results/wild")
    assert {image["sequence"] for _, image, *_ in entries} == {MARKUP_NAME}
    assert not list(study.glob("results/wild/images/walk_4/*.jpg"))


def test_process_frame_restores_missing_head_from_click(study):
    work, truth = study / "results/work", np.load(study / "walk_4/truth/truth.npz")
    labels, dog_mask = FrameLabels.load(work / "project/walk_4.npz"), truth["masks"][0]
    poll_px = truth["xy"][0, 0].round().astype(int)
    head_mask = dog_mask & (np.arange(SIZE[0]) > poll_px[0])
    headless_mask = dog_mask & ~head_mask
    y, x = np.median(np.argwhere(head_mask), axis=0)
    correction = RowCorrection(clicks=(MaskClick(0, x, y, is_foreground=True),))
    models = ModelManifest.load(work / "weights/segment.json")
    segmenter = load_segmenter(SegmentParameters(), models, "cpu")
    frame_filter = FrameFilter(labels, correction, segmenter.segment_at_point)
    image = next(read_frames(study / "walk_4/video.mp4", [0]))
    box = Box.from_mask(headless_mask).pad_by(4)

    box, mask = frame_filter.process_frame(image, box, headless_mask[box.slices])

    assert mask[head_mask[box.slices]].sum() > 0.85 * head_mask.sum()
    assert mask[~dog_mask[box.slices]].sum() < 0.15 * head_mask.sum()


def test_review_page_ranks_and_paginates_286_sequences(page, tmp_path):
    severities = np.random.default_rng(0).uniform(0, 0.5, (286, 45))
    severities[200, 7] = 0.9
    sheet = tmp_path / "captures.csv"
    write_csv(sheet, [build_sheet_row(seed) for seed in range(286)])
    for seed, row_severities in enumerate(severities.tolist()):
        frames = (
            SegmentedFrame(index, (), FrameQuality({"jump": severity}, 0, 0, ""))
            for index, severity in enumerate(row_severities)
        )
        write_segmented_frames(tmp_path / f"work/segment/walk_{seed}.jsonl", frames)
        (tmp_path / f"work/review/walk_{seed}").mkdir(parents=True)
    review_job.run(read_sheet(sheet), sheet, tmp_path, tmp_path / "review/index.html", "jpg")

    page.goto((tmp_path / "review/index.html").as_uri())

    expect(page.locator("#title")).to_have_text("walk_200, frame 7")
    assert page.locator("#worst li").count() < 500
    page.keyboard.press("x")
    page.keyboard.press("ArrowDown")
    second_worst = np.unravel_index(np.argsort(-severities, axis=None)[1], severities.shape)
    expect(page.locator("#title")).to_have_text("walk_{}, frame {}".format(*second_worst))
    entries = json.loads(download_corrections(page))["sequences"]
    assert [(entry["sequence"], entry["drop"]) for entry in entries] == [("walk_200", True)]
