#!/usr/bin/env bash
# Installs what is missing, builds Kiln, and runs the unit and end-to-end tests.
#
#   tests/run.sh [release|asan|tsan] [PYTEST_ARGUMENT...]
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

preset=${1:-release}
if [[ ! $preset =~ ^(release|asan|tsan)$ ]]; then
  echo "usage: $0 [release|asan|tsan] [PYTEST_ARGUMENT...]" >&2
  exit 2
fi
build=$PWD/build/$preset

deploy/setup.sh test
tests/fetch_neverball.sh build/neverball
tests/fetch_games.sh build/games
tests/fetch_servers.sh build/servers
cmake --preset "$preset" --log-level=WARNING -DKILN_TESTS=ON
cmake --build --preset "$preset"

status=0
ctest --test-dir "$build" --label-exclude e2e --no-tests=error --output-on-failure || status=1
KILN_BUILD_DIR=$build /usr/bin/python3 -m pytest tests/e2e "${@:2}" | tee "$build/e2e.log" || status=1

echo
awk '/^[0-9]+\/[0-9]+ Test: / { name = $3 }
     sub(/^\[doctest\] test cases: */, "") { print name " tests: " $0 }' \
  "$build/Testing/Temporary/LastTest.log"
echo "end-to-end tests: $(tail -n 1 "$build/e2e.log" | sed -E 's/^=+ | =+$//g')"
if ((status == 0)); then echo "All tests passed ($preset)."; else echo "TESTS FAILED ($preset)."; fi
exit "$status"
