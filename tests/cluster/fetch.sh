#!/usr/bin/env bash
# tests/cluster/fetch.sh FOLDER: unless they are there, puts the cluster managers in FOLDER. Debian's are
# unpacked, since installing them would start their daemons.
set -euo pipefail

destination=$(realpath -m "${1:?usage: $0 FOLDER}")
# Debian 12's Prometheus cannot discover pods.
if [[ ! -x $destination/kubernetes/bin/prometheus ]] && command -v micromamba >/dev/null; then
  micromamba create --yes --quiet --prefix "$destination/kubernetes" --override-channels -c conda-forge \
    kubernetes-server=1.34 kubernetes-client=1.34 etcd prometheus
fi
[[ -d $destination/debian-12 && -d $destination/debian-13 ]] && exit 0

# shellcheck source=tests/private_apt.sh
source "$(dirname "${BASH_SOURCE[0]}")/../private_apt.sh"

# Moves the downloaded packages' files to a folder of that name.
unpack() {
  mkdir -p "$1/usr/"{bin,sbin,lib,lib64}
  ln -s usr/{bin,sbin,lib,lib64} "$1"
  for package in *.deb cache/archives/*.deb; do
    dpkg-deb --fsys-tarfile "$package" | tar -x --keep-directory-symlink -C "$1"
    rm "$package"
  done
  rm -rf "${destination:?}/$1"
  mv "$1" "$destination"
}

# conda-forge's Prometheus comes without it.
apt-get -c apt.conf -qq download prometheus
dpkg-deb --fsys-tarfile prometheus_*.deb | tar -x --strip-components=3 -C "$destination" ./usr/bin/promtool
rm prometheus_*.deb

# With those of their dependencies that this machine lacks.
mkdir -p cache/archives/partial
apt-get -c apt.conf -qq -o Dir::State::status=/var/lib/dpkg/status -o Debug::NoLocking=true \
  install --download-only --no-install-recommends --no-upgrade \
  munge slurm-client slurmctld slurmd systemd
apt-get -c apt.conf -qq download python3-yaml
unpack debian-12

# Debian 12's AppArmor 3 does not know the `userns` rule. Debian 13's parser needs its own C library.
sed -i -E 's/ (bookworm|(old)*stable)( main)?$/ trixie\3/' sources.list sources/machine.sources
apt-get -c apt.conf -qq update
apt-get -c apt.conf -qq download apparmor libc6
unpack debian-13
