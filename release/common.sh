# shellcheck shell=bash disable=SC2034
# What the scripts of this directory share.

images=ghcr.io/kwokctl/kwokctl

fail() {
  echo "$1" >&2
  exit 1
}

# A version is also an image's tag, which has no '+', and that of Go modules whose paths have no /v2.
check_version() {
  local number='(0|[1-9][0-9]*)' word='[0-9A-Za-z-]+'
  [[ $1 =~ ^v[01]\.$number\.$number(-$word(\.$word)*)?$ ]] ||
    fail "The version is '$1': use v0 or v1 in full, such as v0.3.0 or v1.0.0-rc.1."
}

sha256() {
  if command -v sha256sum >/dev/null; then
    sha256sum "$@"
  else
    shasum -a 256 "$@"
  fi
}
