package plan

import (
	"testing"

	"example.com/kubectl-release/pkg/kube"
)

func annotated(obj *kube.Object, key, value string) *kube.Object {
	return with(obj, "metadata: {annotations: {"+key+": '"+value+"'}}")
}

func needs(obj *kube.Object, names string) *kube.Object {
	return annotated(obj, "config.kubernetes.io/depends-on", names)
}

func inWave(obj *kube.Object, wave string) *kube.Object {
	return annotated(obj, "argocd.argoproj.io/sync-wave", wave)
}

func TestOrder(t *testing.T) {
	db, web := workload("StatefulSet/db", "db:1"), workload("Deployment/web", "web:1")
	const onDB, onWeb = "apps/namespaces/shop/StatefulSet/db", "apps/namespaces/shop/Deployment/web"
	later, ordered := needs(web, onDB), Options{Ordered: true}
	for name, c := range map[string]struct {
		live    cluster
		request Request
		want    string
	}{
		"depends-on": {nil, Request{Desired: manifests(config, later, db)},
			"create ConfigMap/a; create StatefulSet/db; wait ready; create Deployment/web; wait ready"},
		"with no namespace, and no last wait": {nil, Request{Desired: manifests(needs(web, " apps/StatefulSet/db, "), db), Wait: WaitForHooks},
			"create StatefulSet/db; wait ready; create Deployment/web"},
		"nothing later has work": {cluster{applied(later)}, Request{Desired: manifests(later, db), Wait: WaitForHooks}, "create StatefulSet/db"},
		"an object follows its Namespace": {nil, Request{Desired: manifests(needs(object("Namespace/shop"), "scheduling.k8s.io/PriorityClass/p"), config, object("PriorityClass/p"))},
			"create PriorityClass/p; wait ready; create Namespace/shop; create ConfigMap/a; wait ready"},
		"waves need the flag": {nil, Request{Desired: manifests(inWave(config, "1"), db)}, "create ConfigMap/a; create StatefulSet/db; wait ready"},
		"waves and weights": {nil, Request{Options: ordered, Desired: manifests(inWave(config, "10"), web, annotated(db, "werf.io/weight", "-1"))},
			"create StatefulSet/db; wait ready; create Deployment/web; wait ready; create ConfigMap/a; wait ready"},
		"the flag alone adds nothing": {nil, Request{Options: ordered, Desired: manifests(config, db)}, "create ConfigMap/a; create StatefulSet/db; wait ready"},
		"deletion runs in reverse": {cluster{applied(later), applied(db)}, Request{Goal: ToUninstall, Applied: good(later, db)},
			"delete Deployment/web; wait gone Deployment/web; delete StatefulSet/db"},
	} {
		p := c.live.plan(c.request)
		if p.Err() != nil {
			t.Errorf("%s: %v", name, p.Err())
		}
		expect(t, name, steps(p.Stages), c.want)
	}
	for want, objects := range map[string][]*kube.Object{
		"config.kubernetes.io/depends-on makes a cycle: Deployment/web → StatefulSet/db → Deployment/web…": {later, needs(db, onWeb)},
		"config.kubernetes.io/depends-on names " + onDB + ", which is not an object of this release…":      {later},
		`config.kubernetes.io/depends-on has "db"…`:                                                        {needs(web, "db"), db},
		"it depends on StatefulSet/db, which is in a later wave":                                           {later, inWave(db, "1")},
		`argocd.argoproj.io/sync-wave is "first", and must be a whole number`:                              {inWave(web, "first")},
	} {
		expect(t, "the refusal", cluster{}.plan(Request{Options: ordered, Desired: manifests(objects...)}).Changes[0].Problem, want)
	}
}

func TestGrowingVolumes(t *testing.T) {
	sized := func(size string, patches ...string) *kube.Object {
		return database("db:1", append(patches, "spec: {volumeClaimTemplates: [{metadata: {name: data}, spec: {resources: {requests: {storage: "+size+"}}}}]}")...)
	}
	claimOf := func(size string) *kube.Object {
		return with(dataOfDatabase, "spec: {resources: {requests: {storage: "+size+"}}}")
	}
	const recreates = "recreate StatefulSet/db"
	for name, c := range map[string]struct {
		goal                 Goal
		recorded, live, next *kube.Object
		claim, want          string
	}{
		"larger":                      {ToDeploy, sized("1Gi"), sized("1Gi"), sized("2Gi"), "1Gi", "update PersistentVolumeClaim/data-db-0: grows with StatefulSet/db\n" + recreates},
		"after a kill":                {ToDeploy, sized("1Gi"), sized("1Gi"), sized("2Gi"), "2Gi", recreates},
		"with another immutable edit": {ToDeploy, sized("1Gi"), sized("1Gi"), sized("2Gi", "spec: {serviceName: new}"), "1Gi", "update StatefulSet/db"},
		"smaller":                     {ToDeploy, sized("2Gi"), sized("2Gi"), sized("1Gi"), "2Gi", `refuse StatefulSet/db: its volumes "data" have 2Gi, and a PVC cannot shrink…`},
		"a rollback":                  {ToRollBack, sized("2Gi"), sized("2Gi"), sized("1Gi"), "2Gi", `unchanged StatefulSet/db: its volumes "data" stay at 2Gi…`},
		"the same chart after that":   {ToDeploy, sized("1Gi"), sized("2Gi"), sized("1Gi"), "2Gi", `unchanged StatefulSet/db: its volumes "data" stay at 2Gi…`},
	} {
		expect(t, name, summary(cluster{applied(c.live), claimOf(c.claim)}.plan(Request{Goal: c.goal, Applied: good(c.recorded), Desired: manifests(c.next)})), c.want)
	}
}

func TestRestartOnChange(t *testing.T) {
	reader := workload("Deployment/web", "web:1", "spec: {template: {spec: {volumes: [{name: v, configMap: {name: a}}]}}}")
	on := Options{RestartOnChange: true}
	killed := append(good(config, reader), Revision{Objects: manifests(newConfig, reader), Failed: true})
	const restarts, stays = "update ConfigMap/a\nupdate Deployment/web", "update ConfigMap/a"
	for name, c := range map[string]struct {
		options  Options
		workload *kube.Object
		want     string
	}{
		"by default":    {Options{}, reader, stays},
		"the flag":      {on, reader, restarts},
		"an opt-in":     {Options{}, annotated(reader, restartAnnotation, "true"), restarts},
		"an opt-out":    {on, annotated(reader, restartAnnotation, "false"), stays},
		"not its input": {on, workload("Deployment/web", "web:1"), stays},
	} {
		request := Request{Options: c.options, Applied: good(config, c.workload), Desired: manifests(newConfig, c.workload)}
		expect(t, name, summary(cluster{applied(config), applied(c.workload)}.plan(request)), c.want)
	}
	request := Request{Options: on, Applied: killed, Desired: manifests(newConfig, reader)}
	expect(t, "after a kill", summary(cluster{applied(newConfig), applied(reader)}.plan(request)), "update Deployment/web")
}
