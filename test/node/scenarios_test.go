package node

import (
	"fmt"
	"slices"
)

// scenario is an upgrade of a healthy release. Manifests name images as IMAGES/NAME:TAG.
type scenario struct {
	name string
	// after starts with the workload "web", which ran a healthy image before.
	after []string
	hook  string // a pre-upgrade hook that fails, so that after is never applied
	// causes is what the plugin must say as it fails. With none, the upgrade must succeed.
	causes []string
	// restarts says that its container is restarted forever.
	restarts bool
	// alone is for a scenario that makes pods as fast as it can, which would slow the others.
	alone bool
}

const (
	newImage = "image: IMAGES/web:2"
	// serve listens on the port that follows it. A container's first process ignores signals that it does not trap.
	serve   = "trap exit TERM; httpd -p "
	stay    = "; sleep 999999 & wait"
	crash   = "echo fatal: cannot go on; exit 1"
	isReady = "readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 2, timeoutSeconds: 5}"
)

// scenarios has the longest first, since they start in this order.
func scenarios() []scenario {
	return slices.Concat(healthy(), broken(), rejected())
}

func healthy() []scenario {
	const startup = "startupProbe: {tcpSocket: {port: 8080}, periodSeconds: 10, failureThreshold: 90}"
	return []scenario{
		{
			name:  "long-startup-probe",
			after: []string{workload("StatefulSet", "web", 1, container(newImage, script("sleep 330; "+serve+"8080"+stay), startup))},
		},
		{name: "very-slow-pull", after: web(1, container(newImage+"-pull-takes-330s"))},
		// The app's fourth restart is too early, so it waits 80 s for its fifth.
		{name: "crash-until-slow-database", after: appAndDatabase(5433, 150)},
		{name: "crash-until-database", after: appAndDatabase(5432, 45)},
		{name: "failed-pull-then-slow-pull", after: web(1, container(newImage+"-unavailable-for-5s-pull-takes-40s"))},
		{name: "slow-pull", after: web(1, container(newImage+"-pull-takes-60s"))},
		{name: "healthy-without-probes", after: web(2, container(newImage))},
		{name: "healthy-with-probe", after: web(2, container(newImage, script("sleep 3; "+serve+"8080"+stay), isReady))},
	}
}

func broken() []scenario {
	crashed := []string{"exit code 1", "fatal: cannot go on"}
	exitsAfter := func(seconds int) scenario {
		return scenario{
			name: fmt.Sprintf("exit-after-%ds", seconds), restarts: true, causes: crashed,
			after: web(2, container(newImage, script(fmt.Sprintf("sleep %d; %s", seconds, crash)))),
		}
	}
	absent := []string{`configmap "absent" not found`}
	return []scenario{
		exitsAfter(1), exitsAfter(2), exitsAfter(4),
		{name: "crash-loop", restarts: true, causes: crashed, after: web(1, container(newImage, script(crash), isReady))},
		{
			name: "crashing-init-container", restarts: true, causes: append(crashed, "container setup"),
			after: web(1, container(newImage), "initContainers: [{name: setup, "+newImage+", "+script(crash)+"}]"),
		},
		{name: "bad-command", restarts: true, causes: []string{"no-such-program"}, after: web(1, container(newImage, "command: [no-such-program]"))},
		{
			name: "out-of-memory", restarts: true, causes: []string{"OOMKilled"},
			after: web(1, container(newImage, "command: [busybox, dd, if=/dev/zero, of=/dev/null, bs=64M]", "resources: {limits: {memory: 32Mi}}")),
		},
		{name: "image-not-found", causes: []string{"web:2-never-pulls", "not found"}, after: web(1, container(newImage+"-never-pulls"))},
		{name: "invalid-image-name", causes: []string{"invalid reference format"}, after: web(1, container("image: IMAGES/Web:2"))},
		{name: "missing-configmap", causes: absent, after: web(1, container(newImage, "envFrom: [{configMapRef: {name: absent}}]"))},
		{
			name: "missing-configmap-volume", causes: absent,
			after: web(1, container(newImage, "volumeMounts: [{name: v, mountPath: /v}]"), "volumes: [{name: v, configMap: {name: absent}}]"),
		},
		{
			name: "never-ready", causes: []string{"progress deadline", "Readiness probe failed"},
			after: []string{web(1, container(newImage, isReady))[0] + "  progressDeadlineSeconds: 90\n"},
		},
		{name: "failed-hook", causes: crashed, hook: hook(container(newImage, script(crash))), after: web(1, container(newImage))},
	}
}

func rejected() []scenario {
	return []scenario{
		{
			name: "rejected-sysctl", alone: true, causes: []string{"SysctlForbidden"},
			after: web(1, container(newImage), `securityContext: {sysctls: [{name: net.core.somaxconn, value: "1024"}]}`),
		},
		{
			// Naming the node passes over the scheduler, which would have left the pod Pending.
			name: "rejected-out-of-cpu", alone: true, causes: []string{"OutOfcpu"},
			after: web(1, container(newImage, "resources: {requests: {cpu: 8}}"), "nodeName: real-node"),
		},
	}
}

// appAndDatabase gives an app that exits unless it can reach its database. They meet on the node's own network.
func appAndDatabase(port, startsAfter int) []string {
	probe := fmt.Sprintf("readinessProbe: {tcpSocket: {port: %d}, periodSeconds: 5, timeoutSeconds: 5}", port)
	database := script(fmt.Sprintf("sleep %d; %s%d%s", startsAfter, serve, port, stay))
	app := script(fmt.Sprintf("trap exit TERM; echo | nc 127.0.0.1 %d >/dev/null || exit 1%s", port, stay))
	return append(web(1, container(newImage, app), "hostNetwork: true"),
		workload("StatefulSet", "db", 1, container("image: IMAGES/db:1", database, probe), "hostNetwork: true"))
}
