# shellcheck shell=bash
# Sourced by scripts that need edlasr in a virtual environment in this checkout.

checkout=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# use_venv EXTRAS: put the checkout's environment on PATH, first installing edlasr with those extras if need be.
use_venv() {
    local venv=$checkout/.venv
    local stamp=$venv/installed-$1
    if ! cmp -s "$checkout/pyproject.toml" "$stamp"; then
        echo "Installing edlasr[$1] in $venv" >&2
        [[ -x $venv/bin/pip ]] || "${PYTHON:-python$(<"$checkout/.python-version")}" -m venv "$venv"
        "$venv/bin/pip" install --quiet --editable "${checkout}[$1]" >&2
        cp "$checkout/pyproject.toml" "$stamp"
    fi
    PATH=$venv/bin:$PATH
}
