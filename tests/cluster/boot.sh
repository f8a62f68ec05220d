#!/usr/bin/env bash
# boot.sh FOLDER PACKAGES REPOSITORY BUILD COMMAND...: as the first process of new namespaces, runs the command on
# a copy of this machine that has the unpacked packages too. Its writes go to memory, except those in /shared.
set -euo pipefail
folder=$1 packages=$2 repository=$3 build=$4

mount -t tmpfs layers "$folder/layers"
cd "$folder/layers"
mkdir upper work root
mount -t overlay -o lowerdir=/,upperdir=upper,workdir=work machine root
cd root
cp -a "$packages/usr/." usr
mkdir -p shared src build etc/systemd
mount --bind "$folder/shared" shared
mount --bind -o ro "$repository" src
mount --bind -o ro "$build" build
for empty in dev run etc/systemd; do mount -t tmpfs -o mode=755 empty "$empty"; done
mount -t tmpfs empty tmp
for device in null zero full random urandom tty; do cp -a "/dev/$device" dev; done
ln -s /proc/self/fd dev/fd
mkdir dev/pts dev/shm
mount -t devpts -o newinstance,ptmxmode=666 devpts dev/pts
ln -s pts/ptmx dev/ptmx
mount -t proc proc proc
mount -t sysfs -o ro sysfs sys
mount -t cgroup2 cgroup2 sys/fs/cgroup
# As it starts, systemd would change settings of the real kernel.
mount --bind -o ro proc/sys proc/sys

# Not chroot, under which the kernel refuses user namespaces.
pivot_root . mnt
umount --lazy /mnt
cd /
hostname node
printf '127.0.0.1 localhost\n192.0.2.1 node\n' >/etc/hosts
: >/etc/machine-id
ldconfig
echo booted
exec setpriv --bounding-set=-sys_boot,-sys_module,-sys_rawio,-sys_time "${@:5}"
