#!/usr/bin/env bash
# The tour that `make demo` runs on a sandbox. DEMO_PAUSE is the seconds to wait before each step.
set -euo pipefail
cd "$(dirname "$0")/.."

if [ "$(kubectl config current-context 2>/dev/null)" != sandbox ]; then
  echo "This script breaks a deploy on purpose, so it runs only on the sandbox. Use: make demo" >&2
  exit 1
fi

step() {
  sleep "${DEMO_PAUSE:-3}"
  printf '\n## %s\n' "$1"
}

run() {
  printf '\n$'
  for word in "$@"; do
    case $word in
    *[^[:alnum:]/=.,_-]*) printf " '%s'" "$word" ;;
    *) printf ' %s' "$word" ;;
    esac
  done
  echo
  "$@"
}

# fails runs a command that is meant to exit with 1.
fails() {
  local code=0
  run "$@" || code=$?
  [ "$code" = 1 ]
}

show_images() {
  run kubectl get deployment web -o 'custom-columns=READY:.status.readyReplicas,IMAGES:..containers[*].image'
}

chart=(web examples/web -f examples/web/values-prod.yaml)

step "1. Install a chart with its production values."
run kubectl release install "${chart[@]}"

step "2. Someone injects a sidecar by hand. It is not in the chart."
run kubectl patch deployment web -p '{"spec":{"template":{"spec":{"containers":[{"name":"mesh","image":"mesh:1"}]}}}}'
run kubectl release status deployment/web --watch

step "3. Preview a new image. Each field has a cause, and the sidecar is kept because the chart never set it."
fails kubectl release diff "${chart[@]}" --set image.tag=1.28-alpine

step "4. Upgrade. The pods are replaced between a ceiling (replicas + maxSurge) and a floor (replicas - maxUnavailable)."
run kubectl release upgrade "${chart[@]}" --set image.tag=1.28-alpine
show_images

step "5. Deploy an image that does not exist. The error names the cause, and the upgrade is rolled back."
fails kubectl release upgrade "${chart[@]}" --set image.tag=never-pulls
show_images

step "6. The history lists every revision, and Helm can read it too."
run kubectl release history web

printf '\nFor a cluster to try things on: make sandbox. For how apply works: bin/kubectl-release learn\n'
