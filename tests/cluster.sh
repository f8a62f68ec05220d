#!/usr/bin/env bash
# Installs what is missing, builds Kiln, and tries the recipes in deploy/ on real cluster managers. Those run
# as root, in namespaces and on a throwaway copy of this machine. KILN_BUILD_DIR names a finished build to use.
#
#   tests/cluster.sh [PYTEST_ARGUMENT...]
set -euo pipefail
if [[ -n ${KILN_BUILD_DIR:-} ]]; then KILN_BUILD_DIR=$(realpath -e "$KILN_BUILD_DIR"); fi
cd "$(dirname "${BASH_SOURCE[0]}")/.."

deploy/setup.sh test
tests/cluster/fetch.sh build/servers
if [[ -z ${KILN_BUILD_DIR:-} ]]; then
  cmake --preset release --log-level=WARNING
  cmake --build --preset release --target kiln kiln-worker kiln_copy
fi

as_root=()
((EUID == 0)) || as_root=(sudo)
exec "${as_root[@]}" env KILN_BUILD_DIR="${KILN_BUILD_DIR:-$PWD/build/release}" \
  /usr/bin/python3 -B -m pytest tests/cluster "$@"
