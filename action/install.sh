# Part of action/setup: the two ways to put $program, at $version, into the file $binary.

build_source() {
  [[ -z $INPUT_REPOSITORY$INPUT_SERVER_URL ]] ||
    fail "kwok-version: source builds the revision that 'uses' names. Remove repository and server-url."
  if ! command -v go >/dev/null || ! command -v make >/dev/null; then
    fail "kwok-version: source needs go and make. Run actions/setup-go first, or install a release."
  fi
  # What the job has set for its own code is not meant for ours.
  env -u GOOS -u GOARCH -u GOFLAGS GOWORK=off make -C "$root" build ||
    fail "The build failed: see above. It needs Go $(awk '$1 == "go" { print $2 }' "$root/go.mod") or newer."
  cp "$root/bin/$program" "$binary"
}

download_release() {
  local repository=${INPUT_REPOSITORY:-kwokctl/kwokctl} server=${INPUT_SERVER_URL:-https://github.com}
  local word='[A-Za-z0-9_][A-Za-z0-9_.+-]*' releases file want got
  [[ $version =~ ^$word$ ]] || fail "kwok-version is '$version': use a tag such as v1.2.3, latest or source."
  [[ $repository =~ ^$word/$word$ ]] || fail "repository is '$repository': use OWNER/NAME."
  [[ $server =~ ^https?://[^[:space:]]+$ ]] || fail "server-url is '$server': use a URL such as https://github.com."
  command -v curl >/dev/null || fail "Installing a release needs curl. Install it first."
  releases=${server%/}/$repository/releases
  file=$program-$(platform)

  # The tag is looked up once, so that both files are of one release. This page has no API rate limit.
  if [[ $version == latest ]]; then
    if ! fetch "$releases/latest" "$dir/release.html" || [[ ! $fetched_url =~ /releases/tag/([A-Za-z0-9_.%+-]+)$ ]]; then
      fail "$releases has no latest release. Check repository, or build with kwok-version: source."
    fi
    version=${BASH_REMATCH[1]}
  fi

  fetch "$releases/download/$version/checksums.txt" "$dir/checksums.txt" ||
    fail "$repository has no release $version with a checksums.txt, so nothing was installed. Set kwok-version to a tag from $releases (the tags of kubernetes-sigs/kwok do not carry over), to latest or to source."
  want=$(awk -v file="$file" '{ sub(/\r$/, "") } $2 == file || $2 == "*" file { print tolower($1); exit }' "$dir/checksums.txt")
  [[ -n $want ]] ||
    fail "checksums.txt of $repository $version does not list $file, so nothing was installed. Choose another kwok-version."
  fetch "$releases/download/$version/$file" "$binary" ||
    fail "$repository $version has no file $file. Choose another kwok-version."
  got=$(sha256 <"$binary")
  [[ ${got%% *} == "$want" ]] ||
    fail "$file of $repository $version has the SHA-256 ${got%% *}, but checksums.txt says $want, so nothing was installed. Run the job again, and if it recurs tell the repository's owner."
}

# fetch URL FILE returns 1 if there is no such URL, and sets fetched_url to where redirects led.
fetch() {
  local answer status retries=0
  # No redirect may lead from https to http.
  until answer=$(curl --silent --show-error --globoff --location --proto-redir "=https,${1%%:*}" \
    --retry 3 --connect-timeout 30 --speed-limit 1024 --speed-time 60 \
    --write-out '%{http_code} %{url_effective}' --output "$2" "$1"); do
    status=$?
    # --retry covers timeouts, 429 and 5xx. These are curl's exit codes for a cut connection.
    [[ $status =~ ^(16|18|52|55|56|92)$ && $retries -lt 3 ]] ||
      fail "Could not download $1: see above. Check the network and server-url."
    sleep $((retries++))
  done
  fetched_url=${answer#* }
  case $answer in
  200*) ;;
  404*) return 1 ;;
  *) fail "Could not download $1: HTTP ${answer%% *}. The repository must be public; if it is, run the job again." ;;
  esac
}

platform() {
  local machine
  machine=$(uname -sm)
  case $machine in
  "Linux x86_64") echo linux-amd64 ;;
  "Linux aarch64") echo linux-arm64 ;;
  "Darwin x86_64") echo darwin-amd64 ;;
  "Darwin arm64") echo darwin-arm64 ;;
  *) fail "There is no release for $machine. Use a Linux or macOS runner on amd64 or arm64." ;;
  esac
}

sha256() {
  if command -v sha256sum >/dev/null; then
    sha256sum
  elif command -v shasum >/dev/null; then
    shasum -a 256
  else
    fail "Checking a release needs sha256sum or shasum, so nothing was installed. Install one first."
  fi
}
