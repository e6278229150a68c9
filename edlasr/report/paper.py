"""The EDL paper's own results, in percent."""

TABLE_1 = {30: (7.3, 3.0, 58.9), 20: (10.4, 6.5, 37.5), 10: (11.2, 7.4, 33.9)}  # by SNR: benchmark, EDL, reduction
MEAN_REDUCTION = 43.4
FIGURE_1 = {"adaptation": (85.0, 96.8), "test": (74.0, 92.6)}  # the accuracy at these iterations:
FIGURE_1_ITERATIONS = (0, 10)
