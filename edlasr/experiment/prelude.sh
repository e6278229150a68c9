# shellcheck shell=bash
# What a recipe's script may call. Stages and jobs go to the runner as records of words, each ended by a zero byte.
set -eo pipefail
((BASH_VERSINFO[0] < 5)) || set -u # older shells take an empty array for an unset one

# stage NUMBER TITLE: the jobs that follow belong to this stage.
stage() {
    printf '%s\0' 3 stage "$1" "$2" >&3
}

# job SYSTEM COMMAND...
job() {
    printf '%s\0' $(($# + 1)) job "$@" >&3
}

# folder_of SET: the name of its data directory. Clean speech has no suffix there.
folder_of() {
    case $1 in
        dev_clean | test_clean) echo "${1%_clean}" ;;
        *) echo "$1" ;;
    esac
}
