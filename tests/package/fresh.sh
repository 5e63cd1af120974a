#!/usr/bin/env bash
# Runs the README's two commands in a new Debian 12 root, which has only a clone of the last commit. It needs root,
# debootstrap, ccache and the network, so CI does not run it.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
chmod 755 "$work"

debootstrap --variant=minbase bookworm "$work" >/dev/null
cp /etc/hosts /etc/resolv.conf "$work/etc/"
git clone --quiet "file://$root" "$work/root/tooltrace"
# Only compiled objects are shared with this machine. A header that is missing there still fails.
objects=$(ccache --get-config cache_dir)
mkdir -p "$objects" "$work/root/.cache/ccache"
# The mounts and the processes end with their namespaces.
# shellcheck disable=SC2016 # The inner shell expands it.
unshare --mount --pid --fork sh -c 'mount -t proc proc "$0/proc" && mount --rbind /dev "$0/dev" &&
  mount --bind "$1" "$0/root/.cache/ccache" &&
  exec chroot "$0" env -i HOME=/root PATH=/usr/sbin:/usr/bin sh -c "cd /root/tooltrace && scripts/run demo && scripts/test"' "$work" "$objects"
