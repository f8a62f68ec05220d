#!/usr/bin/env bash
# Runs clang-format and clang-tidy on C++ files, and shellcheck on scripts, using every core.
#
#   tests/lint.sh [FILE...]   default: every file that git does not ignore
#
# clang-tidy sees a header through the .cpp files that include it.
set -euo pipefail

files=()
for file in "$@"; do files+=("$(realpath -e "$file")"); done
cd "$(dirname "${BASH_SOURCE[0]}")/.."
deploy/setup.sh ci
if (($# == 0)); then
  listing=$(git ls-files --cached --others --exclude-standard)
  mapfile -t files <<<"$listing"
fi

formatted=() compiled=() scripts=()
for file in "${files[@]}"; do
  [[ -f $file ]] || continue
  case $file in
    *.cpp) formatted+=("$file") compiled+=("$file") ;;
    *.hpp | *.h) formatted+=("$file") ;;
    *.sh | *.ci/run) scripts+=("$file") ;;
  esac
done

status=0
if ((${#scripts[@]} > 0)); then shellcheck --external-sources "${scripts[@]}" || status=1; fi
if ((${#formatted[@]} > 0)); then clang-format-19 --dry-run --Werror "${formatted[@]}" || status=1; fi
if ((${#compiled[@]} > 0)); then
  cmake --preset release --log-level=WARNING -DKILN_TESTS=ON >/dev/null
  cmake --build --preset release --target kiln_schemas >/dev/null
  tests/tidy.py build/release "${compiled[@]}" || status=1
fi

if ((status == 0)); then verdict=clean; else verdict=FAILED; fi
echo "lint: $verdict (${#formatted[@]} C++ files, ${#scripts[@]} scripts)"
exit "$status"
