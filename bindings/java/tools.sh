# shellcheck shell=bash
# Sourced by the scripts that need Java.

# shellcheck source=scripts/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../scripts/common.sh"

need_packages openjdk-17-jdk-headless junit5
jdk=$(dirname "$(dirname "$(realpath "$(command -v javac)")")")

# compile_java FOLDER SOURCE...: a warning is an error.
compile_java() {
  local jars=(/usr/share/java/{junit-{jupiter-api,platform-{commons,engine,launcher}},opentest4j,apiguardian-api}.jar)
  "$jdk/bin/javac" --release 17 -encoding UTF-8 -g -parameters -Xlint:all,-path -Werror \
    -Xdoclint:all,-missing -classpath "$(IFS=: && echo "${jars[*]}")" -d "$@"
}
