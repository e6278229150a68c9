#!/usr/bin/env bash
# Install edlasr and its test tools in the checkout's own virtual environment, and run the tests.
# Arguments go to pytest. EDLASR_TEST_DATA adds the tests on real recordings.
set -euo pipefail

cd "$(dirname "${BASH_SOURCE[0]}")/.."
# shellcheck source=recipes/setup.sh
source recipes/setup.sh

use_venv test
exec pytest -n auto --maxprocesses 4 --dist loadfile "$@"
