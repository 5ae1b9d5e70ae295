apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
cgroupDriver: cgroupfs
makeIPTablesUtilChains: false
serializeImagePulls: false
localStorageCapacityIsolation: false
# Nothing answers there. With no address, each pod would get a warning Event.
clusterDNS: [10.96.0.10]
# Emulation on a busy machine is slow.
runtimeRequestTimeout: 5m
# Only the API server holds the key to this certificate.
authentication:
  x509: {clientCAFile: /etc/sandbox.crt}
  webhook: {enabled: false}
authorization: {mode: AlwaysAllow}
