apiVersion: config.kwok.x-k8s.io/v1alpha1
kind: KwokctlConfiguration
options:
  bindAddress: 0.0.0.0
  kubeApiserverPort: 6443
  kubeApiserverInsecurePort: 8080
