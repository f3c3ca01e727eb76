# shellcheck shell=bash disable=SC2034
# Settings that the scripts beside this file share.

prefix=${IMAGE_PREFIX:-ghcr.io/kwokctl/kwokctl}
engine=${ENGINE:-$(command -v podman || echo docker)}

fail() {
  echo "$0: $*" >&2
  exit 1
}

need_engine() {
  command -v "$engine" >/dev/null || fail "$engine is not on the PATH: install podman or docker, or name one in ENGINE"
}

check_arches() {
  local arch
  for arch; do
    [[ $arch == amd64 || $arch == arm64 ]] || fail "there are no images for '$arch': choose amd64 or arm64"
  done
}
