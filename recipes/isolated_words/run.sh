#!/usr/bin/env bash
# Train word models, learn the environment, and report WER by SNR.
#
#   run.sh [--stage N] [--stop-stage M] [--corpus PATH] [--noise-dir DIR] [--exp DIR]
#          [--config FILE] [--denoise METHOD] [--nj N] [--scheduler ADDRESS]
#
# `job SYSTEM COMMAND...` queues `edlasr COMMAND...`. It runs if SYSTEM is wanted, or if another job needs its output;
# as soon as its inputs exist; and only if its arguments, inputs or code have changed. Its log begins with the command.
# The runner reads this script once for each seed, with the variables that docs/recipes.md lists. They come from
# conf/default.yaml and the options.
# shellcheck disable=SC2154

if ! declare -F job >/dev/null; then # started by hand, so hand over to the runner
    here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
    # shellcheck source=recipes/setup.sh
    command -v edlasr >/dev/null || { source "$here/../setup.sh" && use_venv synth; } || exit
    exec edlasr recipe isolated_words --script "${BASH_SOURCE[0]}" --exp "$here/exp" "$@"
fi

data=$exp/data features=$exp/features models=$exp/models

# learn SYSTEM HOME MODEL CONDITION [OPTION...]: an environment from the dev set, for a model in the folder HOME.
learn() {
    job "$1" adapt "$2/models/$3.model" "$2/features/dev_$4.npz" -o "$2/env/$1/$4.env" --skip-unknown "${@:5}"
}

# decode SYSTEM HOME MODEL CONDITION [OPTION...]: each test utterance alone.
decode() {
    job "$1" decode "$2/models/$3.model" "$2/features/test_$4.npz" -o "$exp/decode/$1/$4.txt" \
        --no-speaker-adapt --no-check "${@:5}"
}

# curve SYSTEM HOME MODEL: the accuracy after each iteration of MCE, in the featured condition.
curve() {
    job "$1" curve "$2/models/$3.model" "$2/env/$1/$featured.env" "$2/features/"{dev,test}"_$featured.npz" \
        -o "$exp/decode/$1/$featured.curve.json" --seed "$seed"
}

if stage 0 "prepare the corpus and its noisy conditions"; then
    if [[ -z $corpus ]]; then
        corpus=$data/synthetic
        job all synthesize "$words" -o "$corpus" --seed "$seed" "${synthetic[@]}"
    fi
    job all prepare "$corpus" -o "$data" --seed "$seed" "${prepare[@]}"
    for set in $corrupted; do # as dev_street_10 or train_multi
        options_of "$set"
        job all corrupt "$data/${set%%_*}" -o "$data/$set" --seed "$seed" "${options[@]}"
    done
    for set in $recorded; do
        options_of "$set"
        job all copy "${options[@]}" -o "$data/$set"
    done
fi

if stage 1 "log-mel features"; then
    for set in $sets; do
        job all spectra "$data/$(folder_of "$set")" -o "$features/$set.npz"
    done
fi

if stage 2 "train the word models"; then
    job model-vts train "$features/$train.npz" -o "$models/best.model" --seed "$seed" --preset best "${best[@]}"
    job baseline train "$features/$train.npz" -o "$models/paper.model" --seed "$seed" --preset paper "${paper[@]}"
    job cmn train "$features/$train.npz" -o "$models/cmn.model" --seed "$seed" --preset paper --cmn "${paper[@]}"
    job hybrid train "$features/$train.npz" -o "$models/hybrid.model" --seed "$seed" --preset hybrid "${hybrid[@]}" \
        --jobs "$nj"
    job pretrained train "$data/$train" -o "$models/pretrained.model" --seed "$seed" --preset pretrained \
        "${pretrained[@]}"
fi

if stage 3 "learn the environments"; then
    for set in $conditions; do
        learn model-edl "$exp" best "$set" --seed "$seed" "${adapt[@]}"
        learn edl "$exp" paper "$set" --seed "$seed" "${adapt[@]}"
        learn edl-start "$exp" paper "$set" "${adapt[@]}" --iterations 0
        learn vts "$exp" paper "$set" --method vts
    done
fi

if stage 4 "stages 1 to 3 through the denoiser" && [[ $denoise ]]; then
    if [[ $denoised == mpe ]]; then # the model holds the denoiser
        home=$exp/mpe model=mpe audio=$data holds=(--denoise "$denoise")
    else
        home=$exp/denoised model=for_denoised_audio audio=$exp/denoised/data holds=()
    fi
    dev=()
    for set in $sets; do
        name=$(folder_of "$set")
        [[ $set != dev_* ]] || dev+=("$audio/$name")
        [[ $denoised == mpe ]] || job "$denoised" enhance "$data/$name" -o "$audio/$name" "${enhance[@]}"
        [[ $set != "$train" ]] || continue
        job "$denoised" spectra "$audio/$name" -o "$home/features/$set.npz" --model "$home/models/$model.model"
        job cover spectra "$data/$name" -o "$exp/cover/features/$set.npz" --model "$exp/cover/models/cover.model"
    done
    plain=(--seed "$seed" --preset paper "${paper[@]}")
    job cover train "$data/$train" -o "$exp/cover/models/cover.model" "${plain[@]}" --cover
    for cover in no-cover cover; do # dev decides whether a faint noise covers the denoiser's output
        job "$denoised" train "$audio/$train" -o "$home/candidates/$cover.model" "${plain[@]}" "${holds[@]}" "--$cover"
    done
    job "$denoised" choose "$home/candidates/"{no-cover,cover}.model -o "$home/models/$model.model" --dev "${dev[@]}"
    for set in $conditions; do
        learn "$denoised+edl" "$home" "$model" "$set" --seed "$seed" "${adapt[@]}"
        learn cover+edl "$exp/cover" cover "$set" --seed "$seed" "${adapt[@]}"
    done
fi

if stage 5 "decode"; then
    curve model-edl "$exp" best
    curve edl "$exp" paper
    [[ -z $denoise ]] || curve "$denoised+edl" "$home" "$model"
    for set in $conditions; do
        decode baseline "$exp" paper "$set"
        decode cmn "$exp" cmn "$set"
        for system in vts edl-start edl; do
            decode $system "$exp" paper "$set" --env "$exp/env/$system/$set.env"
        done
        decode model-vts "$exp" best "$set"
        decode model-edl "$exp" best "$set" --env "$exp/env/model-edl/$set.env"
        decode hybrid "$exp" hybrid "$set"
        job pretrained decode "$models/pretrained.model" "$data/$(folder_of "test_$set")" \
            -o "$exp/decode/pretrained/$set.txt" --no-speaker-adapt --no-check
        if [[ $denoise ]]; then
            decode "$denoised" "$home" "$model" "$set"
            decode "$denoised+edl" "$home" "$model" "$set" --env "$home/env/$denoised+edl/$set.env"
            decode cover "$exp/cover" cover "$set"
            decode cover+edl "$exp/cover" cover "$set" --env "$exp/cover/env/cover+edl/$set.env"
        fi
    done
fi

if stage 6 "score and report"; then
    job all report "$top"
fi
