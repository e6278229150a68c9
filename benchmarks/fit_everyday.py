"""Cluster the default encoder's output for talk, sounds and music, and write the centroids into the package."""

import argparse
from pathlib import Path

import numpy as np
from sklearn.cluster import KMeans

from edlasr.acoustic.encoder import STRIDE
from edlasr.acoustic.everyday import EVERYDAY, centroids_name
from edlasr.corpus.finding import audio_files
from edlasr.estimator.training import front_end_of
from edlasr.features.frontend import COLUMNS, ENERGY
from edlasr.training.background import LOUD_RANGE
from edlasr.training.excerpts import read_excerpts
from edlasr.training.fetching import load_encoder
from edlasr.training.settings import TrainSettings
from edlasr.workers import Workers

CENTROIDS = 384


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+", help="of dev recordings")
    paths = [path for folder in parser.parse_args().folders for path in audio_files(folder)]
    spectra = read_excerpts(paths, front_end_of(TrainSettings("pretrained")), Workers())
    encoder = load_encoder(None)
    steps = zip(encoder.encode([one[:, COLUMNS:] for one in spectra]), spectra, strict=True)
    loud = np.concatenate([own[one[::STRIDE, ENERGY] > -LOUD_RANGE] for own, one in steps])
    clusters = KMeans(CENTROIDS, init="random", n_init=1, max_iter=20, random_state=0).fit(loud)
    np.savez_compressed(EVERYDAY, **{centroids_name(encoder): np.float16(clusters.cluster_centers_)})


if __name__ == "__main__":
    main()
