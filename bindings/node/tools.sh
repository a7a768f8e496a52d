# shellcheck shell=bash
# Sourced by the scripts that need Node.

# shellcheck source=scripts/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../scripts/common.sh"

# The tools need a later Node than the package does.
if ! node -e 'process.exit(process.features.require_module ? 0 : 1)' 2>/dev/null; then
  need_conda node nodejs=20
  PATH=$peers/node/bin:$PATH
fi

npm_options=(--prefer-offline --ignore-scripts --no-audit --no-fund --loglevel=error)

# need_modules FOLDER: installs what its lock file names, unless that has been done.
need_modules() {
  [[ $1/node_modules/.package-lock.json -nt $1/package-lock.json ]] ||
    npm ci --prefix "$1" "${npm_options[@]}" >&2
}
