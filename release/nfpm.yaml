# The Debian package. release/build sets the variables and lays out the sources.
name: kwokctl
version: ${VERSION}
arch: ${ARCH}
platform: linux
section: devel
priority: optional
maintainer: The kwokctl authors <kwokctl@users.noreply.github.com>
homepage: https://github.com/kwokctl/kwokctl
description: |
  Kubernetes clusters with simulated nodes and pods, for tests
  kwokctl runs a real control plane from one binary, with no download and no
  container engine. kwok is the simulator alone, for an existing cluster.
# For downloads of other Kubernetes releases.
recommends: [ca-certificates]
suggests: [bash-completion, podman]

contents:
  - {src: "linux/${ARCH}/kwokctl", dst: /usr/bin/kwokctl, expand: true, file_info: &program {mode: 0755}}
  - {src: "linux/${ARCH}/kwok", dst: /usr/bin/kwok, expand: true, file_info: *program}
  # The modes are given, so that the builder's umask hides nothing from users.
  - {src: man/*, dst: /usr/share/man/man1/, file_info: &text {mode: 0644}}
  - {src: completions/kwokctl.bash, dst: /usr/share/bash-completion/completions/kwokctl, file_info: *text}
  - {src: completions/kwok.bash, dst: /usr/share/bash-completion/completions/kwok, file_info: *text}
  - {src: completions/kwokctl.zsh, dst: /usr/share/zsh/vendor-completions/_kwokctl, file_info: *text}
  - {src: completions/kwok.zsh, dst: /usr/share/zsh/vendor-completions/_kwok, file_info: *text}
  - {src: completions/*.fish, dst: /usr/share/fish/vendor_completions.d/, file_info: *text}
  - {src: LICENSE, dst: /usr/share/doc/kwokctl/copyright, file_info: *text}
  - {src: dist/third-party-licenses.txt, dst: /usr/share/doc/kwokctl/third-party-licenses.txt, file_info: *text}
