#!/usr/bin/env bash
# tests/fetch_games.sh FOLDER: unless they are there, puts the data of Debian's SuperTux and Extreme Tux Racer in
# FOLDER/supertux2 and FOLDER/etr.
set -euo pipefail

destination=$(realpath -m "${1:?usage: $0 FOLDER}")
[[ -d $destination/supertux2 && -d $destination/etr ]] && exit 0

# shellcheck source=tests/private_apt.sh
source "$(dirname "${BASH_SOURCE[0]}")/private_apt.sh"
apt-get -c apt.conf -qq download extremetuxracer-data supertux-data
for package in *.deb; do dpkg-deb --extract "$package" installed; done
rm -rf "${destination:?}"/{supertux2,etr}
mv installed/usr/share/games/{supertux2,etr} "$destination"
