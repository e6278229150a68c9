"""The reports, from made-up results whose right reading is known."""

import io
import re
import warnings
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from matplotlib.colors import to_rgb
from matplotlib.image import imread

from edlasr.evaluation.drawing import COLOURS, colour
from edlasr.evaluation.significance import mcnemar
from edlasr.report import plots
from edlasr.report.results import (
    Curves,
    LearntRoom,
    MceOutcome,
    ReportedSystem,
    Result,
    Results,
    Setup,
    UsedEnvironment,
)
from edlasr.report.summary import finding
from edlasr.report.systems import SYSTEMS
from edlasr.report.tables import confusion_table, used_table, wer_table

BUILT_IN = {
    one.name: ReportedSystem(one.name, "", place, one.model, one.environment, one.control)
    for place, one in enumerate(SYSTEMS)
}
CONDITIONS = [("clean", None, "clean"), ("street", 20, "noise"), ("street", 10, "noise"), ("hall", None, "room")]


def results(errors, **edl):
    """`errors` has each system's in each of the CONDITIONS, of 100 words. `edl` adds to the rows of that system."""
    rows = [
        Result(
            system=system,
            role=system,
            noise=noise,
            snr=snr,
            kind=kind,
            seed=0,
            errors=own[place],
            wer=own[place],
            words=100,
            interval=(own[place], own[place]),
            p_against={name: mcnemar({*range(own[place])}, {*range(them[place])}) for name, them in errors.items()},
            isolated=True,
            synthetic=False,
            audio="",
            confusions=[],
        )
        for place, (noise, snr, kind) in enumerate(CONDITIONS)
        for system, own in errors.items()
    ]
    rows = [replace(row, **edl) if row.system == "edl" else row for row in rows]
    systems = {name: BUILT_IN[name] for name in errors}
    return Results(rows, Setup("", "", {}, "", "", "", {}, systems, ("street", 10), "mpe-2-g", []))


def pixels_of(plot, system):
    picture = imread(io.BytesIO(plot.png))[:, :, :3]
    panels = picture[:, : round(130 * plot.size[0] * len(plot.panels) * 0.95)]  # without the legend
    return np.count_nonzero(np.abs(panels - to_rgb(COLOURS[BUILT_IN[system].style])).max(axis=2) < 0.02)


@pytest.mark.parametrize(
    ("edl", "claim"),
    [
        ([0, 10, 20, 90], "cut the word error rate from 40.0% (baseline) to 15.0% (edl)."),
        ([0, 19, 20, 90], "cut the word error rate from 40.0% (baseline) to 19.5% (edl), significantly in 1 of 2"),
        ([0, 18, 58, 0], "made no significant difference"),
        ([0, 40, 70, 0], "raised the word error rate from 40.0% (baseline) to 55.0% (edl)."),
        ([0, 30, 20, 0], "had a mixed effect"),
    ],
)
def test_the_finding_claims_no_more_than_was_found(edl, claim):
    assert claim in finding(results({"baseline": [0, 20, 60, 50], "edl": edl}))[0]


def test_a_finding_without_edl():
    assert "vts had the lowest" in finding(results({"baseline": [0, 20, 60, 0], "vts": [9, 9, 9, 9]}))[0]


def test_rooms_stay_out_of_the_mean_in_noise():
    table = wer_table(results({"baseline": [0, 20, 60, 90], "edl": [0, 10, 15, 99]}))
    assert table.header[-1] == "reduction, edl vs baseline"
    assert table.rows[-2:] == [["mean in noise", "40.0", "12.5", "68.8"], ["hall (room)", "90.0", "99.0", "-10.0"]]
    assert "the mean of the separate reductions in noise, here 62.5%" in table.note


def test_the_finding_says_whether_the_denoiser_helped():
    errors = {"baseline": [0, 20, 60, 0], "edl": [0, 10, 30, 0], "mpe": [0, 40, 80, 0], "mpe+edl": [0, 0, 10, 0]}
    text = " ".join(finding(results(errors)))
    assert "The minimum-probability-of-error (MPE) denoiser did harm on its own. It raised" in text
    assert "helped in front of EDL. It cut the word error rate from 20.0% (edl) to 5.0% (mpe+edl)" in text
    assert "In a reverberant room, the denoiser did not clearly help on its own" in text
    assert "helped on its own" in finding(results({"baseline": errors["mpe"], "mpe": errors["baseline"]}))[1]


def test_added_systems_get_colours_of_their_own():
    for one, other in combinations(map(colour, range(20)), 2):
        assert np.linalg.norm(np.subtract(to_rgb(one), to_rgb(other))) > 0.2


def test_equal_results_stay_visible_in_their_own_colours():
    alone = pixels_of(plots.wer_plot(results({"vts": [5] * 4})), "vts")
    names = ["baseline", "vts", "edl"]
    together = plots.wer_plot(results({name: [5] * 4 for name in names}))
    assert all(pixels_of(together, name) > alone / 2 > 50 for name in names)


def test_what_was_discarded_is_not_drawn_as_used():
    curves = {"adaptation": [10, 50, 90], "test": [20, 60, 80]}
    kept, discarded = (
        results(
            {"edl": [5] * 4},
            environment=UsedEnvironment(used, None),
            mce=MceOutcome(kept, share, {}, []),
            curves=Curves(curves, 20, spectra),
        )
        for kept, used, share, spectra in [
            ("mce", "MCE", 1, {"noise": [0] * 23, "channel": [0] * 23}),
            ("start", "ML start", 0, {}),
        ]
    )
    assert pixels_of(plots.convergence_plot(discarded), "edl") < pixels_of(plots.convergence_plot(kept), "edl") / 4
    assert "MCE was discarded" in plots.convergence_plot(discarded).svgs()[0]
    assert plots.environment_plot(kept)
    assert not plots.environment_plot(discarded)


def test_a_learnt_room_is_named():
    table = used_table(results({"edl": [5] * 4}, environment=UsedEnvironment("50% of MCE", LearntRoom(0.55, -3))))
    assert table.rows[-1] == ["hall (room)", "50% of MCE, with a room of T60 0.55 s"]


def test_the_confusion_matrix_says_what_it_leaves_out():
    confusions = [[f"s{i}", f"h{i}", 30 - i] for i in range(30)]
    table = confusion_table(results({"edl": [5] * 4}, confusions=confusions))
    shown = sum(int(cell or 0) for row in table.rows for cell in row[1:])
    assert shown == sum(range(11, 31))
    assert f"shows {shown} of the 465 errors, and leaves out {465 - shown}" in table.note


def test_files_hold_no_boxes_and_no_unshaped_text():
    words = ["打开", "नमस्ते", "น้ำ", "واحد", "über", "да"]
    own = results({"edl": [6] * 4}, confusions=[[word, "x", 1] for word in words])
    plot = plots.confusion_plot(own)
    with warnings.catch_warnings(action="error"):  # matplotlib warns of each glyph that it lacks
        assert plot.pdf.startswith(b"%PDF")
    assert re.findall(r"#\d is ([^;.]+)", plot.key) == words[:4]
