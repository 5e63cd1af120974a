# shellcheck shell=bash
# What the scripts share. All their own messages go to standard error.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
tools=${XDG_CACHE_HOME:-$HOME/.cache}/tooltrace

say() { echo "tooltrace: $*" >&2; }

# lock FILE: waits for any other script that holds it, and holds it until this subshell ends. CI runs two scripts at once.
lock() {
  mkdir -p "$(dirname "$1")"
  if command -v flock >/dev/null; then exec 9>"$1" && flock 9; fi
}

# Installs those of the named Debian packages that are missing.
need_packages() {
  command -v apt-get >/dev/null || return 0
  local missing=() package installed
  installed=$(dpkg-query -W -f='${db:Status-Status} ${Package}\n' "$@" 2>/dev/null || true)
  for package in "$@"; do
    grep -qxF "installed $package" <<<"$installed" || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  say "installing ${missing[*]}"
  local as_root=(env DEBIAN_FRONTEND=noninteractive)
  ((EUID == 0)) || as_root=(sudo "${as_root[@]}")
  (
    lock "$tools/apt.lock"
    "${as_root[@]}" apt-get update -qq 9>&- &&
      "${as_root[@]}" apt-get install -y -qq --no-install-recommends "${missing[@]}" 9>&-
  ) </dev/null >&2
}

need_build_packages() {
  # Debian 12's default Boost is too old, and newer systems no longer have the numbered package.
  local boost=libboost-dev
  grep -qsx 'VERSION_CODENAME=bookworm' /etc/os-release && boost=libboost1.81-dev
  need_packages g++ cmake ninja-build pkg-config ccache mold esbuild ca-certificates "$boost" libcli11-dev libcurl4-openssl-dev \
    libfmt-dev libmimalloc-dev libpq-dev libre2-dev libsimdjson-dev libsqlite3-dev libssl-dev libxxhash-dev libzstd-dev \
    zlib1g-dev
}

need_test_packages() {
  need_build_packages
  need_packages curl nginx-light postgresql util-linux libgtest-dev libgmock-dev librapidcheck-dev nlohmann-json3-dev libbenchmark-dev
}

# need_conda NAME PACKAGE...: puts the packages into an environment of their own, and its programs on the PATH.
need_conda() {
  local prefix=$tools/$1
  shift
  (
    lock "$tools/conda.lock"
    [[ $(cat "$prefix/packages" 2>/dev/null) != "$*" ]] || exit 0
    command -v micromamba >/dev/null || { say "this needs micromamba on the PATH: see https://mamba.readthedocs.io" && exit 2; }
    say "installing $* from conda-forge into $prefix"
    rm -rf "$prefix"
    micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@" </dev/null >&2
    echo "$*" >"$prefix/packages"
  )
  PATH=$PATH:$prefix/bin
}

# need_node FOLDER...: Node, and the npm packages of these folders.
need_node() {
  need_conda node 'nodejs=26'
  PATH=$tools/node/bin:$PATH
  local folder
  for folder in "$@"; do
    (
      lock "$tools/npm.lock"
      cd "$root/$folder" || exit
      cmp -s package-lock.json node_modules/installed-lock.json && exit
      say "installing the npm packages of $folder"
      npm ci --no-audit --no-fund </dev/null >&2 && cp package-lock.json node_modules/installed-lock.json
    )
  done
}

need_uv_and_torch() {
  need_conda uv uv
  need_conda torch python=3.12 'pytorch=2.13.0=cpu_generic*' 'torchvision=0.28.0=cpu*'
}

# need_python NAME...: for each, an environment with the packages of tests/servers/requirements/NAME.txt, and torch.
need_python() {
  need_uv_and_torch
  local name prefix pins
  for name in "$@"; do
    prefix=$tools/python-$name pins=$root/tests/servers/requirements/$name.txt
    cmp -s "$pins" "$prefix/requirements.txt" && continue
    say "installing the Python packages of $name into $prefix"
    "$tools/uv/bin/uv" venv --quiet --clear --system-site-packages --python "$tools/torch/bin/python" "$prefix"
    "$tools/uv/bin/uv" pip install --quiet --system-certs --no-deps --python "$prefix/bin/python" --requirement "$pins"
    cp "$pins" "$prefix/requirements.txt"
  done
}

# build PRESET TARGET: silent if the target is up to date. Any target but tooltrace switches the tests on.
build() (
  local folder=build/$1 options=()
  cd "$root" || exit
  lock "$folder/.lock"
  [[ $2 == tooltrace ]] || grep -qs '^TOOLTRACE_TESTS:BOOL=ON' "$folder/CMakeCache.txt" || options=(-DTOOLTRACE_TESTS=ON)
  if [[ ! -f $folder/build.ninja ]] || ((${#options[@]} > 0)); then
    cmake --preset "$1" --log-level=WARNING "${options[@]}" </dev/null >&2 || exit
  fi
  cmake --build "$folder" --target "$2" </dev/null | sed -E '/^ninja: no work to do|Re-checking globbed/d' >&2
)
