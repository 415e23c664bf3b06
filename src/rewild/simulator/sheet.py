"""The rows of the simulated study's sample sheet, which need no rendering."""

BREEDS = ("golden", "tricolour", "spotted", "shepherd", "chocolate", "husky")
TIME_OFFSET_S = 0.25


def get_breed(seed: int) -> str:
    return BREEDS[seed % len(BREEDS)]


def build_sheet_row(seed: int) -> dict[str, str]:
    sequence = f"walk_{seed}"
    return {
        "sequence": sequence,
        "subject": f"dog_{seed}",
        "video": f"{sequence}/video.mp4",
        "markers": f"{sequence}/markers.c3d",
        "calibration": f"{sequence}/calibration.toml",
        "breed": get_breed(seed),
        "time_offset_s": str(TIME_OFFSET_S),
    }
