#!/usr/bin/env bash
# As root: installs or upgrades a worker as a systemd service, and starts it. A running one is drained first.
#
#   deploy/systemd/install.sh KILN_WORKER WORKER_KEY
set -euo pipefail

if (($# != 2)) || [[ ! -x $1 || ! -f $2 ]]; then
  echo "usage: $0 KILN_WORKER WORKER_KEY" >&2
  exit 2
fi
here=$(dirname "${BASH_SOURCE[0]}")
# Fails, naming the library, if one is missing.
"$(realpath "$1")" --help >/dev/null

# By renaming, so that a running worker never reads half a file.
place() {
  install -D "${@:3}" "$1" "$2.new"
  mv "$2.new" "$2"
}

place "$here/kiln.sysusers" /etc/sysusers.d/kiln.conf -m 644
systemd-sysusers /etc/sysusers.d/kiln.conf
place "$2" /etc/kiln/worker.key -m 640 -g kiln
place "$1" /usr/local/bin/kiln-worker -m 755
place "$here/kiln-worker.service" /etc/systemd/system/kiln-worker.service -m 644
if [[ -e /proc/sys/kernel/apparmor_restrict_unprivileged_userns && -e /etc/apparmor.d/abi/4.0 ]]; then
  place "$here/../apparmor/kiln" /etc/apparmor.d/kiln -m 644
  apparmor_parser --replace /etc/apparmor.d/kiln
fi

systemctl daemon-reload
systemctl enable kiln-worker
systemctl restart kiln-worker
