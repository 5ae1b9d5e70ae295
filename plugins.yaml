# The one source of the plugin's krew manifest. `make dist` builds an archive for each platform here and writes
# dist/release.yaml: this file with each archive's checksum, and with DOWNLOAD_URL in front of each uri.
apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: release
spec:
  version: v0.1.0
  shortDescription: Deploy Helm charts with a plan, and watch the rollout
  description: |
    Deploys Helm charts and plain manifests. Every deploy is a plan in which
    each changed field has a cause. Rollouts are drawn against their limits
    and undone if they fail. Releases, repositories and logins are shared
    with Helm, and the last-applied annotation with kubectl apply.
  caveats: |
    For tab completion after "kubectl release", put its helper on your PATH.
    "kubectl release completion --help" shows how.
  platforms:
    - selector:
        matchLabels: {os: linux, arch: amd64}
      uri: kubectl-release_linux_amd64.tar.gz
      bin: kubectl-release
    - selector:
        matchLabels: {os: linux, arch: arm64}
      uri: kubectl-release_linux_arm64.tar.gz
      bin: kubectl-release
    - selector:
        matchLabels: {os: darwin, arch: amd64}
      uri: kubectl-release_darwin_amd64.tar.gz
      bin: kubectl-release
    - selector:
        matchLabels: {os: darwin, arch: arm64}
      uri: kubectl-release_darwin_arm64.tar.gz
      bin: kubectl-release
    - selector:
        matchLabels: {os: windows, arch: amd64}
      uri: kubectl-release_windows_amd64.zip
      bin: kubectl-release.exe
    - selector:
        matchLabels: {os: windows, arch: arm64}
      uri: kubectl-release_windows_arm64.zip
      bin: kubectl-release.exe
