// Package standin plays the scheduler, the kubelets and the storage driver of a cluster that runs no
// containers. It binds pods to three nodes, writes their status and Events, serves their logs,
// finishes their deletion and binds claims.
//
// # Fates
//
// A container is ready at once. Where it is not meant to run forever (an init container, or a pod whose
// restartPolicy is not Always), it succeeds at once. Words anywhere in its image, as in web:2-crashes, choose
// another fate. They combine, and a time such as 3s may also be written 500ms.
//
//	never-pulls        ErrImagePull and ImagePullBackOff in turns, forever
//	pull-fails-once    the same once; then it starts
//	pull-takes-3s      a pull that works takes that long, and only Events show it
//	starts-after-3s    ContainerCreating for that long
//	ready-after-3s     running, but not ready for that long; with a startup probe, not started either
//	never-ready        running, with a failing readiness probe
//	crashes            exits with 1 before it is ready; then CrashLoopBackOff, or a failed pod
//	crashes-2-times    the same that often; then it runs
//	crashes-after-3s   ready for that long before each crash
//	out-of-memory      as crashes, with OOMKilled and 137
//	bad-command        as crashes, with RunContainerError, StartError and 128
//	stays-terminated   as on kubelet 1.37, the status shows a crash's back-off only as it ends
//	job-fails          as crashes
//	job-takes-3s       runs for that long before it succeeds or fails
//	stops-after-3s     terminating for that long, within its grace period
//	logs-escapes       its log holds terminal control characters
//
// An image with a space, a capital letter in its repository or an empty tag is an InvalidImageName. The text of
// a pod's annotation "sandbox/log" is added to its logs. A deleted pod is Failed for a moment before it goes.
//
// # Where a real kubelet differs
//
// To keep tests quick, back-off doubles from one second and not from ten, and the only Normal Events are those
// of a slow or failing pull. Words decide readiness, not probes: on a real node a container with no probe is
// ready whenever it runs, which crashes-after-3s imitates. Package realnode has the real thing.
//
// # What holds a pod up
//
// A pod is Unschedulable for a node selector, node affinity, a taint, a cordon, a host port in use, a request
// above 64 CPUs or 256Gi, a claim that is missing or unbound, or a ReadWriteOncePod claim in use. Pods that
// share a ReadWriteOnce claim share a node; one that is forced elsewhere gets FailedAttachVolume.
//
// A pod fails at once with SysctlForbidden for an unsafe sysctl, and with OutOfcpu or the like if it names a node
// that is too small for it.
//
// A missing ConfigMap, Secret or key gives FailedMount for a volume and CreateContainerConfigError for the
// environment. Since Jobs run no code, missing Secrets are overlooked in a namespace where a Job has finished
// that had the right to create them: charts generate certificates and passwords in that way.
//
// A node that a test adds is played too, while its Ready condition is True. Otherwise it is down, and its
// pods neither start nor go.
//
// # Storage
//
// Claims of the default class "standard" are bound at once, and those of "on-first-use" when a pod needs them.
// Both can grow. A claim of any other class stays Pending, unless it names its volume.
package standin
