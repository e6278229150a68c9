#!/usr/bin/env bash
# Compare the four MPE estimators with Wiener, LSA and BNMF, as the MPE paper does.
#
#   run.sh [--speech DIR] [--noise-dir DIR] [--realisations N] [--exp DIR] [--config FILE] [--nj N]
#
# ../isolated_words/run.sh explains `job`, and conf/default.yaml lists the settings.
# shellcheck disable=SC2154

if ! declare -F job >/dev/null; then # started by hand, so hand over to the runner
    here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
    # shellcheck source=recipes/setup.sh
    command -v edlasr >/dev/null || { source "$here/../setup.sh" && use_venv synth,quality; } || exit
    exec edlasr recipe denoising --script "${BASH_SOURCE[0]}" --exp "$here/exp" "$@"
fi

if stage 0 "denoise and measure"; then
    for noise in $noises; do
        options_of "$noise"
        [[ $noise != "$pictured" ]] || options+=(--examples "$exp/examples")
        job all quality "$speech" -o "$exp/trials/$noise.json" --seed "$seed" "${options[@]}" --jobs "$nj"
    done
fi

if stage 1 "report"; then
    job all report "$exp"
fi
