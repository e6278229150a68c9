#!/usr/bin/env bash
# Compare the four MPE estimators with Wiener, LSA and BNMF, as the MPE paper does.
#
#   run.sh [--speech DIR] [--noise-dir DIR] [--realisations N] [--exp DIR] [--config FILE] [--nj N]
#
#   Stage 0  mix, denoise and measure   exp/results.json, exp/plots/spectrograms.png
#   Stage 1  report                     exp/RESULTS.md, exp/plots/quality.png
#
# conf/default.yaml lists the settings.
set -euo pipefail

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
# shellcheck source=recipes/setup.sh
source "$here/../setup.sh"

need_edlasr synth,quality
exec edlasr recipe denoising --exp "$here/exp" "$@"
