#!/usr/bin/env bash
# Builds a clone of the last commit, installs it in both ways, removes the clone, and uses what was installed.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

git clone --quiet "file://$root" clone
clone/scripts/run --version >build.log 2>&1 || { tail -n 40 build.log && exit 1; }
cmake --install clone/build/release --prefix "$work/prefix" >/dev/null
(cd clone/build/release && cpack -B "$work/deb" >/dev/null)
dpkg-deb --field deb/*.deb Depends | grep -q libpq
# A root of its own has none of the libraries, which this machine does.
mkdir -p root/var/lib/dpkg
PATH=$PATH:/usr/sbin:/sbin dpkg --root="$work/root" --log=/dev/null --force-depends --force-not-root --install deb/*.deb >/dev/null 2>&1
rm -rf clone

expect() { grep -qF -- "$2" <<<"$3" || { echo "$1 lacks \"$2\": $3" >&2 && exit 1; }; }

for prefix in "$work/prefix" "$work/root/usr"; do
  tooltrace=(env -i HOME="$work" TOOLTRACE_VIEWER_TOKEN=the-tests-own-token "$prefix/bin/tooltrace")
  expect demo 'broken at history' "$("${tooltrace[@]}" demo)"

  "${tooltrace[@]}" view "$prefix/share/doc/tooltrace/examples/agent-request.json" 2>view.log &
  viewer=$!
  until grep -q Ctrl-C view.log; do kill -0 "$viewer" && sleep 0.05; done
  url=$(grep -o 'http://[^#]*' view.log)
  page=$(curl -s --noproxy '*' "$url")
  list=$(curl -s --noproxy '*' -H 'authorization: Bearer the-tests-own-token' "${url}api/conversations")
  kill "$viewer" && wait "$viewer" && rm view.log
  expect 'the page' 'Share a redacted report' "$page"
  expect 'the list' '"verdict"' "$list"

  expect 'the manual page' '--recover-calls' "$(MANPATH=$prefix/share/man man tooltrace)"
  # shellcheck disable=SC2016 # The inner shells expand these.
  {
    expect 'bash' '--older-than' "$(bash -c 'source "$0"; COMP_WORDS=(tooltrace traces prune --ol) COMP_CWORD=3; _tooltrace; echo "${COMPREPLY[@]}"' \
      "$prefix/share/bash-completion/completions/tooltrace")"
    expect 'zsh' '--older-than' "$(FOLDER=$prefix/share/zsh/site-functions timeout 20 zsh -f -c 'zmodload zsh/zpty; zpty shell zsh -f -i
      zpty -w shell "fpath=(\$FOLDER \$fpath); autoload compinit; compinit -u -D"
      zpty -w -n shell $'\''tooltrace traces prune --ol\t'\''; zpty -r -m shell seen "*older-than*"; zpty -d shell; print -r -- $seen')"
  }
done
echo "2 passed, 0 failed"
