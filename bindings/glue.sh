# shellcheck shell=bash
# Sourced by the Node and Java packages' scripts, after scripts/common.sh.

# build_glue SOURCE FOLDER NAME [compiler options]: compiles SOURCE to FOLDER/linux-<cpu>/NAME, and
# puts $INLAY_LIBRARY beside it as libinlay-c.so.0. The CPU is $CXX's, as Node spells it.
build_glue() {
  local compiler=${CXX:-c++} cpu folder
  cpu=$("$compiler" -dumpmachine | sed 's/-.*//; s/x86_64/x64/; s/aarch64/arm64/')
  folder=$2/linux-$cpu
  command -v patchelf >/dev/null || need_packages patchelf
  mkdir -p "$folder"
  cp "${INLAY_LIBRARY:?must name libinlay-c.so}" "$folder/libinlay-c.so.0"
  # The library registers handlers for fork and exit, so it must never be unloaded.
  # shellcheck disable=SC2154  # common.sh sets root.
  "$compiler" -std=c++20 -O2 -Wall -Wextra -Wshadow -Werror -shared -fPIC -s -fvisibility=hidden \
    -static-libstdc++ -static-libgcc -Wl,--gc-sections,-z,nodelete \
    -Wl,--version-script="$root/bindings/glue.map" \
    -I "$root/include" "${@:4}" -o "$folder/$3" "$1" "$folder/libinlay-c.so.0"
  # This also drops the folder that conda-forge's compiler adds to the search path.
  patchelf --force-rpath --set-rpath "\$ORIGIN" "$folder/$3"
}

# enter_project PROGRAM...: goes to a new folder outside the checkout, which is removed at exit, and
# sets `bare_path` to a PATH that has only those programs.
enter_project() {
  local program
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  bare_path=$scratch/bin
  mkdir "$bare_path" "$scratch/project"
  for program in "$@"; do ln -s "$(command -v "$program")" "$bare_path"; done
  cd "$scratch/project" || exit
}
