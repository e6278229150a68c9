#!/usr/bin/env bash
# Train on strings of words, learn the environment, and report WER by SNR.
#
#   run.sh [--stage N] [--stop-stage M] [--corpus PATH] [--noise-dir DIR] [--exp DIR]
#          [--config FILE] [--denoise METHOD] [--nj N] [--scheduler ADDRESS]
#
# The commands take strings as they take lone words, so the stages are those of ../isolated_words/run.sh. Only the
# settings differ: see conf/default.yaml.
# shellcheck disable=SC2154

if ! declare -F job >/dev/null; then # started by hand, so hand over to the runner
    here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
    # shellcheck source=recipes/setup.sh
    command -v edlasr >/dev/null || { source "$here/../setup.sh" && use_venv synth; } || exit
    exec edlasr recipe connected_words --script "${BASH_SOURCE[0]}" --exp "$here/exp" "$@"
fi

# shellcheck source=/dev/null
source "$recipes/isolated_words/run.sh"
