name: Set up kwokctl
description: Install kwokctl, create a simulated Kubernetes cluster and export KUBECONFIG
branding:
  icon: box
  color: blue

# The defaults are in the script, which has to know which inputs were given.
inputs:
  command:
    description: The program to install, kwokctl or kwok. With it, a cluster is created only if another input describes one
  kwok-version:
    description: A release tag, latest (the default), or source to build the action's own revision with Go and make
  repository:
    description: The OWNER/NAME whose releases are used (default kwokctl/kwokctl)
  server-url:
    description: The site of that repository (default https://github.com)
  name:
    description: The cluster's name (default kwok)
  kube-version:
    description: The Kubernetes version, in quotes (default the linked one)
  nodes:
    description: The number of nodes (default none)
  clock:
    description: The cluster's clock, real (the default) or virtual
  config:
    description: Configuration files, one a line
  run-image:
    description: The containers that really run, one PATTERN[=SOURCE] a line. On Ubuntu 24.04 this lifts AppArmor's restriction of user namespaces, with sudo
  args:
    description: Further flags of `kwokctl create cluster`, one a line, as --flag or --flag=value
  ttl:
    description: The time after which the cluster removes itself (default 6h)

outputs:
  path:
    description: The installed program
    value: ${{ steps.setup.outputs.path }}
  version:
    description: The tag of the installed release, or source
    value: ${{ steps.setup.outputs.version }}
  kubeconfig:
    description: The cluster's kubeconfig file; empty if no cluster was created
    value: ${{ steps.setup.outputs.kubeconfig }}

runs:
  using: composite
  steps:
    - id: setup
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/action/setup"
      env:
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_KWOK_VERSION: ${{ inputs.kwok-version }}
        INPUT_REPOSITORY: ${{ inputs.repository }}
        INPUT_SERVER_URL: ${{ inputs.server-url }}
        INPUT_NAME: ${{ inputs.name }}
        INPUT_KUBE_VERSION: ${{ inputs.kube-version }}
        INPUT_NODES: ${{ inputs.nodes }}
        INPUT_CLOCK: ${{ inputs.clock }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_RUN_IMAGE: ${{ inputs.run-image }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_TTL: ${{ inputs.ttl }}
