#!/usr/bin/env bash
# tests/fetch_servers.sh FOLDER: unless they are there, puts the servers that the cache is tested against in
# FOLDER: Debian's nginx, and MinIO from conda-forge if micromamba is installed.
set -euo pipefail

destination=$(realpath -m "${1:?usage: $0 FOLDER}")
if [[ ! -x $destination/minio/bin/minio ]] && command -v micromamba >/dev/null; then
  micromamba create --yes --quiet --prefix "$destination/minio" --override-channels -c conda-forge minio-server
fi
[[ -x $destination/nginx ]] && exit 0

# Unpacked, since installing it would start a web server on port 80.
# shellcheck source=tests/private_apt.sh
source "$(dirname "${BASH_SOURCE[0]}")/private_apt.sh"
apt-get -c apt.conf -qq download nginx
dpkg-deb --extract nginx_*.deb unpacked
mv unpacked/usr/sbin/nginx "$destination"
