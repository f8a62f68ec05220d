#!/usr/bin/env bash
# From a fresh machine to cooked assets: installs what is missing, builds Kiln, and cooks docs/sample
# on a worker on the loopback interface. KILN_BUILD_DIR names a finished build to use instead.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

heading() { printf '\n== %s\n' "$1"; }
show() {
  echo "\$ $*"
  "$@"
}

if [[ -z ${KILN_BUILD_DIR:-} ]]; then
  heading "Building Kiln"
  deploy/setup.sh build
  cmake --preset release --log-level=WARNING
  targets=(kiln kiln-worker)
  for folder in processors/*/; do
    [[ $folder == processors/sdk/ ]] || targets+=("kiln_$(basename "$folder")")
  done
  cmake --build --preset release --target "${targets[@]}"
fi
PATH="$(realpath "${KILN_BUILD_DIR:-build/release}/bin"):$PATH"

farm=$(mktemp -d)
worker=
stop_worker() {
  if [[ -n $worker ]]; then
    kill "$worker" 2>/dev/null || true
    wait "$worker" || true
  fi
  rm -rf "$farm"
}
trap stop_worker EXIT

heading "Starting a worker, which has a key and an empty folder"
show kiln keygen "$farm"
mkfifo "$farm/output"
kiln-worker --listen 127.0.0.1:0 --key "$farm/worker.key" --dir "$farm/store" >"$farm/output" 2>"$farm/log" &
worker=$!
exec 3<"$farm/output"
if ! read -r -t 60 greeting <&3; then
  echo "demo: the worker did not start: $(<"$farm/log")" >&2
  exit 1
fi
echo "$greeting"

build=(kiln build -C docs/sample -p all --no-cache -j 0 --worker "${greeting#listening on }" --key "$farm/client.key")
heading "Cooking docs/sample on the worker"
kiln clean -C docs/sample
show "${build[@]}"

heading "Building again, with nothing changed"
show "${build[@]}"

heading "Looking inside a pack"
show kiln inspect docs/sample/out/mobile/levels/one.fr.pak

heading "The cooked game is in docs/sample/out. To play it:"
echo "python3 docs/sample/game/roll.py play docs/sample/out/pc"
