#!/usr/bin/env bash
# tests/fetch_neverball.sh FOLDER: unless they are there, puts the data of Debian's Neverball source package
# in FOLDER/data, and its binary packages, with the level compiler and its results, in FOLDER/installed.
set -euo pipefail

destination=$(realpath -m "${1:?usage: $0 FOLDER}")
[[ -d $destination/data && -d $destination/installed ]] && exit 0

# shellcheck source=tests/private_apt.sh
source "$(dirname "${BASH_SOURCE[0]}")/private_apt.sh"
apt-get -c apt.conf -qq source --download-only neverball
mkdir unpacked
tar -xf neverball_*.orig.tar.* -C unpacked --strip-components=1 --no-same-owner
apt-get -c apt.conf -qq download neverball neverball-common neverball-data neverputt-data
for package in *.deb; do dpkg-deb --extract "$package" installed; done
rm -rf "${destination:?}"/{data,installed}
mv unpacked/data installed "$destination"
