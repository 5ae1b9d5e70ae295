package merge

import "testing"

func asking(outside Outside, manager, fields string) func(*Input) {
	return func(in *Input) {
		in.Outside = outside
		if manager != "" {
			editedBy(manager, fields)(in)
		}
	}
}

func TestIgnoredFields(t *testing.T) {
	ignore := func(patterns ...string) func(*Input) { return asking(Outside{Ignore: patterns}, "", "") }
	run(t, []story{
		{name: "an edit stays", kind: deployment, base: "replicas: 1", live: "replicas: 5", desired: "replicas: 1", want: "=", fields: "keep replicas ignored", setup: ignore("spec.replicas")},
		{name: "by its short path, against a new value", kind: deployment, base: "replicas: 1", live: "replicas: 5", desired: "replicas: 2", want: "=", fields: "keep replicas ignored", setup: ignore("replicas")},
		{name: "a removal stays, and a new field gets its first value", kind: configMap, base: "data: {a: a, b: b}", live: "data: {a: a}", desired: "data: {a: a, b: b, c: c}",
			want: "data: {a: a, c: c}", fields: "keep data.b ignored; add data.c added", setup: ignore("data")},
		{name: "a key with a dot is not a path", kind: configMap, base: "data: {app: a, app.conf: a}", live: "data: {app: b, app.conf: b}", desired: "data: {app: a, app.conf: a}",
			want: "data: {app: a, app.conf: b}", fields: `revert data.app reverted; keep data["app.conf"] ignored`, setup: ignore("data.app.conf")},
		{name: "nor is a path a key with a dot", kind: configMap, base: "data: {app: a, app.conf: a}", live: "data: {app: b, app.conf: b}", desired: "data: {app: a, app.conf: a}",
			want: "data: {app: b, app.conf: a}", fields: `keep data.app ignored; revert data["app.conf"] reverted`, setup: ignore("data.app")},
		{name: "any item", kind: container, base: "image: 'a:1', args: [a]", live: "image: 'a:2', args: [b]", desired: "image: 'a:1', args: [a]",
			want: "image: 'a:2', args: [a]", fields: "keep image ignored; revert args reverted", setup: ignore("containers[*].image")},
		{name: "what only a failed revision has set goes", kind: configMap, base: "data: {a: a}", live: "data: {a: a, b: b}", desired: "data: {a: a}", want: "data: {a: a}",
			fields: "remove data.b recorded-base", setup: func(in *Input) {
				in.Outside.Ignore, in.Applied = []string{"data"}, append(in.Applied, in.Live)
			}},
		{name: "by its manager", kind: configMap, base: "data: {a: a, b: b}", live: "data: {a: x, b: x}", desired: "data: {a: a, b: b}", want: "data: {a: x, b: b}",
			fields: "keep data.a ignored; revert data.b reverted", setup: asking(Outside{IgnoreManagers: []string{"operator"}}, "operator", `{"f:data": {"f:a": {}}}`)},
	})
}

func TestFieldsAddedByHand(t *testing.T) {
	const added = `{"f:data": {"f:b": {}}}`
	strict := Outside{RemoveAdded: true}
	adding := func(name, want, fields string, setup func(*Input)) story {
		return story{name: name, kind: configMap, base: "data: {a: a}", live: "data: {a: a, b: b}", desired: "data: {a: a}", want: want, fields: fields, setup: setup}
	}
	run(t, []story{
		adding("with kubectl", "data: {a: a}", "remove data.b added-by-hand", asking(strict, "kubectl-edit", added)),
		adding("by a controller", "=", "keep data.b never-ours", asking(strict, "operator", added)),
		adding("ignored", "=", "keep data.b ignored", asking(Outside{RemoveAdded: true, Ignore: []string{"data.b"}}, "kubectl-edit", added)),
		adding("by a hook that runs kubectl", "=", "keep data.b never-ours", func(in *Input) {
			asking(strict, "kubectl-patch", added)(in)
			in.HookEdits = []string{"data.b"}
		}),
	})
}

func TestPathPatterns(t *testing.T) {
	for pattern, valid := range map[string]bool{
		"replicas": true, ".spec.replicas": true, `data["app.conf"]`: true, "ports[53/UDP].name": true, "containers[*].env[A]": true, "annotations.example.com/by": true,
		"": false, "/spec/replicas": false, "spec..replicas": false, "containers[app": false, "spec.*": false, "spec.": false, "a b": false,
	} {
		if err := CheckPathPattern(pattern); (err == nil) != valid {
			t.Errorf("%q: %v", pattern, err)
		}
	}
}
