# Part of action/setup: the cluster. An input stays one argument, whatever it holds.

# lines TEXT prints the lines that are not blank, without the space around them.
lines() {
  printf '%s\n' "$1" | sed -e 's/^[[:space:]]*//' -e 's/[[:space:]]*$//' -e '/^$/d'
}

# read_cluster_flags fills the array flags.
read_cluster_flags() {
  local line
  # Six hours is the longest that a job runs on GitHub's runners.
  flags=("--ttl=${INPUT_TTL:-6h}")
  [[ -z $INPUT_KUBE_VERSION ]] || flags+=("--kube-version=$INPUT_KUBE_VERSION")
  [[ -z $INPUT_NODES ]] || flags+=("--nodes=$INPUT_NODES")
  [[ -z $INPUT_CLOCK ]] || flags+=("--clock=$INPUT_CLOCK")
  while IFS= read -r line; do
    flags+=("--config=$line")
  done < <(lines "$INPUT_CONFIG")
  while IFS= read -r line; do
    flags+=("--run-image=$line")
  done < <(lines "$INPUT_RUN_IMAGE")
  while IFS= read -r line; do
    case ${line%%=*} in
    --name | --kube-version | --nodes | --clock | --run-image | --ttl) fail "args has '$line': use the input of that name." ;;
    --kubeconfig | --dry-run | --help | -h) fail "args has '$line', which would leave no cluster to export. Remove it." ;;
    *[[:space:]]* | [!-]*) fail "args has '$line': write one flag a line, as --flag or --flag=value." ;;
    esac
    flags+=("$line")
  done < <(lines "$INPUT_ARGS")
}

# allow_user_namespaces lifts Ubuntu's restriction if the cluster runs pods. It stays lifted, as pods start in later steps.
allow_user_namespaces() {
  local setting=kernel.apparmor_restrict_unprivileged_userns
  [[ $(sysctl -n "$setting" 2>/dev/null) == 1 ]] || return 0
  # A configuration file or an add-on may run pods too. kwokctl's error then names the setting.
  if [[ -z $INPUT_RUN_IMAGE && $("$binary" create cluster --dry-run "$@" 2>&1 >/dev/null) != *"$setting"* ]]; then
    return 0
  fi
  sudo -n sysctl -w "$setting=0" ||
    echo "::warning::AppArmor restricts the user namespaces that running pods need, and sudo could not lift that. Set $setting=0 on the runner."
}

create_cluster() {
  local name=${INPUT_NAME:-kwok} kubeconfig=$dir/kubeconfig existing
  # The runner empties its temporary directory after each job, which ends the clusters in it.
  # In ~/.kwok, the next job on a self-hosted runner would find them still there.
  if [[ -z ${KWOK_WORKDIR:-} ]]; then
    export KWOK_WORKDIR=$RUNNER_TEMP/kwok
    echo "KWOK_WORKDIR=$KWOK_WORKDIR" >>"$GITHUB_ENV"
  fi
  # `create` would accept it as it is, with none of the inputs applied.
  existing=$("$binary" get clusters -v WARN)
  if [[ $'\n'$existing$'\n' == *$'\n'"$name"$'\n'* ]]; then
    fail "A cluster named $name exists in $KWOK_WORKDIR. Set another name, or delete it first."
  fi

  flags=("--name=$name" "--kubeconfig=$kubeconfig" "${flags[@]}")
  allow_user_namespaces "${flags[@]}"
  "$binary" create cluster "${flags[@]}" ||
    fail "The cluster was not created: see above."
  printf '%s\n' "KUBECONFIG=$kubeconfig" "KWOK_CLUSTER=$name" >>"$GITHUB_ENV"
  echo "kubeconfig=$kubeconfig" >>"$GITHUB_OUTPUT"
  # Called by that name, kwokctl is kubectl.
  command -v kubectl >/dev/null || ln -s kwokctl "$dir/bin/kubectl"
}
