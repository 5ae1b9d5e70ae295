package plan

import (
	"errors"
	"testing"

	"example.com/kubectl-release/pkg/kube"
	"example.com/kubectl-release/pkg/rollout"
)

func database(image string, patches ...string) *kube.Object {
	mount := "spec: {volumeClaimTemplates: [{metadata: {name: data}}], template: {spec: {containers: [{name: a, image: '" + image + "', volumeMounts: [{name: data, mountPath: /d}]}]}}}"
	return with(workload("StatefulSet/db", image, mount), patches...)
}

var dataOfDatabase = stored(object("PersistentVolumeClaim/data-db-0", "metadata: {labels: {app: db}}"))

// failedUpgrade is an upgrade whose rollout fails, with the cluster before and after it.
type failedUpgrade struct {
	from, to []*kube.Object
	request  Request
	// others were there before and stay. later holds what has changed or come by the time of the failure.
	others, later cluster
	undo          Undo
	want          string
}

func (c failedUpgrade) result() string {
	before := c.others
	for _, obj := range c.from {
		before = append(before, applied(obj))
	}
	c.request.Applied, c.request.Desired = good(c.from...), manifests(c.to...)
	c.undo.Failed = before.plan(c.request)
	c.undo.Journal = append(upTo(c.undo.Failed), Entry{Step: Step{Phase: PhaseRollout}, Outcome: Failed, Err: &rollout.Failure{Reason: rollout.TimedOut}})
	now := before
	for _, obj := range c.undo.Journal.latest() {
		if obj != nil {
			now = append(now, obj)
		}
	}
	p, err := append(now, c.later...).solve(NewObservation(), c.undo.Plan)
	if err != nil {
		return "stop: " + err.Error()
	}
	return summary(p)
}

func list(objects ...*kube.Object) []*kube.Object { return objects }

func TestUndoOfADatabase(t *testing.T) {
	const ran, mayStart = "stop: the new version of StatefulSet/db has run…", "stop: the new version of StatefulSet/db may still start…"
	next := database("db:17")
	for state, want := range map[string]string{
		running:                                                         ran,
		"{terminated: {exitCode: 1}}":                                   ran,
		"{waiting: {reason: ContainerCreating}}":                        mayStart,
		"{waiting: {reason: CreateContainerConfigError}}":               mayStart,
		"{waiting: {reason: ImagePullBackOff, message: i/o timeout}}":   mayStart,
		"{waiting: {reason: ImagePullBackOff, message: tag not found}}": "update StatefulSet/db",
		"{waiting: {reason: InvalidImageName}}":                         "update StatefulSet/db",
	} {
		expect(t, state, failedUpgrade{from: list(database("db:16")), to: list(next), later: cluster{podOf(next, state)}, undo: Undo{RollBack: true}}.result(), want)
	}
}

func TestUndoDestroysNothing(t *testing.T) {
	const deletesAll = "spec: {persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete, whenScaled: Delete}}"
	back := Undo{RollBack: true}
	web1, web2 := workload("Deployment/web", "web:1"), workload("Deployment/web", "web:2")
	const oneOld, oneNew = "status: {replicas: 1, availableReplicas: 1}", "status: {replicas: 1, updatedReplicas: 1}"
	migrates := Request{Hooks: []Hook{hook("pre-upgrade", migration)}}
	job, widget := workload("Job/new", "job:2"), object("Widget/w")
	reader := with(job, "spec: {template: {spec: {volumes: [{name: v, configMap: {name: a}}]}}}")
	secondClaim := stored(object("PersistentVolumeClaim/data-db-1"))
	for name, c := range map[string]failedUpgrade{
		"an ordinary change":  {from: list(config), to: list(newConfig, web1), undo: back, want: "update ConfigMap/a\ndelete Deployment/web…"},
		"no new pod so far":   {from: list(database("db:16")), to: list(database("db:17")), undo: back, want: "stop: the new version of StatefulSet/db may still start…"},
		"a forced downgrade":  {from: list(database("db:16")), to: list(database("db:17")), undo: Undo{RollBack: true, Force: true}, want: "update StatefulSet/db"},
		"the image is as was": {from: list(database("db:16")), to: list(database("db:16", "spec: {minReadySeconds: 5}")), undo: back, want: "update StatefulSet/db"},
		"an operator's database": {from: list(with(widget, "spec: {imageName: 'db:16', storage: {}}")), to: list(with(widget, "spec: {imageName: 'db:17', storage: {}}")), undo: back,
			want: "stop: the new version of Widget/w may have run…"},
		"old pods outlive a migration": {from: list(web1), to: list(web2), request: migrates, later: cluster{applied(web2, oneOld)}, undo: back, want: "update Deployment/web"},
		"none does":                    {from: list(web1), to: list(web2), request: migrates, later: cluster{applied(web2, oneNew)}, undo: back, want: "stop: a hook may have migrated…"},

		"a new claim by policy": {to: list(database("db:1", deletesAll)), later: cluster{dataOfDatabase}, undo: back, want: "delete StatefulSet/db…"},
		"an older claim by policy": {to: list(database("db:1", deletesAll)), others: cluster{dataOfDatabase}, undo: back,
			want: "keep StatefulSet/db: its policy (whenDeleted: Delete) would delete the PVCs data-db-0…"},
		"an older claim by scaling": {from: list(database("db:1", deletesAll)), to: list(database("db:1", deletesAll, "spec: {replicas: 2}")), others: cluster{secondClaim}, undo: back,
			want: "unchanged StatefulSet/db: stays at 2 replicas…"},
		"a new claim": {to: list(claim), undo: back, want: "keep PersistentVolumeClaim/data…"},
		"a grown claim": {from: list(with(claim, "spec: {resources: {requests: {storage: 1Gi}}}")), to: list(with(claim, "spec: {resources: {requests: {storage: 2Gi}}}")), undo: back,
			want: "unchanged PersistentVolumeClaim/data: stays at 2Gi…"},

		"a Job that has ended": {to: list(job), later: cluster{applied(job, complete)}, undo: back, want: "delete Job/new…"},
		"a Job that runs, and its input": {to: list(config, reader), later: cluster{podOf(job, running)}, undo: back,
			want: "keep Job/new: it is still running\nkeep ConfigMap/a: the running pods of Job/new use it"},
		"a Job that was recreated": {from: list(workload("Job/new", "job:1")), to: list(job), request: Request{Options: Options{Recreate: []string{"job/new"}}}, undo: back,
			want: "keep Job/new: creating it would run it again"},
		"a custom resource":  {to: list(widget), undo: back, want: "delete Widget/w…"},
		"one with finalizer": {to: list(widget), later: cluster{applied(widget, "metadata: {finalizers: [a/b]}")}, undo: back, want: "keep Widget/w: it has a finalizer…"},
		"an adopted object": {to: list(newConfig), others: cluster{stored(config)}, request: Request{Options: Options{TakeOwnership: true}}, undo: back,
			want: "update ConfigMap/a: " + restoredReason},

		"a clean-up": {from: list(web1), to: list(config, web2), undo: Undo{DeleteCreated: true}, want: "delete ConfigMap/a"},
		"a clean-up of what serves": {from: list(web1), to: list(config, web2), undo: Undo{DeleteCreated: true},
			later: cluster{applied(web2, "status: {observedGeneration: 1, replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1}")},
			want:  "keep ConfigMap/a: the failed revision is serving"},
	} {
		expect(t, name, c.result(), c.want)
	}
}

func TestUndoLooksAgainJustBeforeItDowngrades(t *testing.T) {
	old, next := database("db:16"), database("db:17")
	failed := cluster{applied(old)}.plan(Request{Applied: good(old), Desired: manifests(next)})
	undo := Undo{Failed: failed, Journal: upTo(failed), RollBack: true}
	p := must(cluster{applied(next), podOf(next, "{waiting: {reason: ErrImagePull, message: not found}}")}.solve(NewObservation(), undo.Plan))
	expect(t, "the undo", steps(p.Stages), "observe StatefulSet/db; patch StatefulSet/db; wait ready")

	journal := Journal{{Step: p.Stages[0].Steps[0], Outcome: Done}}
	_, err := cluster{applied(next), podOf(next, running)}.solve(p.StillKnown(journal), p.Again(journal))
	if _, stopped := errors.AsType[*Stop](err); !stopped {
		t.Errorf("the new version has started meanwhile, and the error is %v", err)
	}
}
