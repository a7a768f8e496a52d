# shellcheck shell=bash
# Sourced by the scripts beside it: installs what they need, and builds.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# Where scripts/install-peers puts Redis and Valkey.
peers=${XDG_CACHE_HOME:-$HOME/.cache}/inlay

# shellcheck disable=SC2034  # The scripts that source this use them.
build_packages=(g++ cmake ninja-build ccache pkg-config liblua5.1-0-dev liblzf-dev libfmt-dev
  libfast-float-dev libxxhash-dev rapidjson-dev libssl-dev)
# shellcheck disable=SC2034
test_packages=(libgtest-dev libgmock-dev libbenchmark-dev python3 redis-tools locales
  libasio-dev libhiredis-dev libsqlite3-dev liblua5.4-dev openssl)
# shellcheck disable=SC2034
sanitizer_packages=(clang-19 libclang-rt-19-dev)

# Installs the Debian packages that are missing. On other systems it lists them and goes on.
need_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "This needs your system's equivalents of these Debian packages: $*" >&2
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    if [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) != installed* ]]; then
      missing+=("$package")
    fi
  done
  ((${#missing[@]} > 0)) || return 0
  echo "Installing the missing Debian packages: ${missing[*]}" >&2
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

# need_conda FOLDER PACKAGE...: installs them from conda-forge in $peers/FOLDER, unless it has them.
need_conda() {
  local prefix=$peers/$1
  [[ -f $prefix/requested && $(<"$prefix/requested") == "${*:2}" ]] && return
  if ! command -v micromamba >/dev/null; then
    echo "Installing ${*:2} needs micromamba on the PATH." >&2
    exit 1
  fi
  echo "Installing from conda-forge: ${*:2}" >&2
  micromamba create --yes --prefix "$prefix" --channel conda-forge "${@:2}" >/dev/null
  echo "${*:2}" >"$prefix/requested"
}

# Sets `languages` to the packages' languages that are given, or to all of them.
choose_languages() {
  local language
  (($# > 0)) || set -- python node java
  for language in "$@"; do
    [[ $language =~ ^(python|node|java)$ ]] && continue
    echo "usage: $0 [python] [node] [java]" >&2
    exit 2
  done
  # shellcheck disable=SC2034
  languages=("$@")
}

# configure PRESET [cmake options]
configure() {
  if command -v ccache >/dev/null; then
    export CMAKE_CXX_COMPILER_LAUNCHER=ccache CCACHE_BASEDIR=$root
    export CCACHE_SLOPPINESS=pch_defines,time_macros
  fi
  cmake -S "$root" --log-level=WARNING --preset "$@" >/dev/null
}

# build PRESET [targets]
build() {
  cmake --build "$root/build/$1" --parallel "$(getconf _NPROCESSORS_ONLN)" --target "${@:2}" >&2
}

# Points INLAY_REDIS_BIN, INLAY_OLD_REDIS_BIN, INLAY_REDIS_6_BIN and INLAY_VALKEY_BIN at the
# installed peers, unless they are set.
find_peers() {
  if [[ -x $peers/redis/bin/redis-server ]]; then
    export INLAY_REDIS_BIN=${INLAY_REDIS_BIN-$peers/redis/bin}
  fi
  if [[ -x $peers/old-redis/bin/redis-server ]]; then
    export INLAY_OLD_REDIS_BIN=${INLAY_OLD_REDIS_BIN-$peers/old-redis/bin}
  fi
  if [[ -x $peers/redis-6/bin/redis-server ]]; then
    export INLAY_REDIS_6_BIN=${INLAY_REDIS_6_BIN-$peers/redis-6/bin}
  fi
  if [[ -x $peers/valkey/bin/valkey-server ]]; then
    export INLAY_VALKEY_BIN=${INLAY_VALKEY_BIN-$peers/valkey/bin}
  fi
}
