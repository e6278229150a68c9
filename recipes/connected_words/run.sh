#!/usr/bin/env bash
# Train on strings of words, learn the environment, and report WER by SNR.
#
#   run.sh [--stage N] [--stop-stage M] [--corpus PATH] [--noise-dir DIR] [--exp DIR]
#          [--config FILE] [--denoise METHOD] [--nj N] [--scheduler ADDRESS]
#
#   Stage 0  prepare the corpus and its noisy conditions                          exp/data
#   Stage 1  features                                                             exp/features
#   Stage 2  train the word models from a flat start, and a bigram                exp/models
#   Stage 3  choose the confusable words, estimate the environment, run MCE/GPD   exp/env
#   Stage 4  with --denoise: stages 1 to 3 again through the denoiser             exp/mpe or exp/denoised
#   Stage 5  decode every system in every condition                               exp/decode
#   Stage 6  score and report                                                     exp/RESULTS.md, exp/report.html
#
# An earlier stage that is missing or stale is rebuilt. conf/default.yaml lists the settings.
set -euo pipefail

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
# shellcheck source=recipes/setup.sh
source "$here/../setup.sh"

need_edlasr synth
exec edlasr recipe connected_words --exp "$here/exp" "$@"
