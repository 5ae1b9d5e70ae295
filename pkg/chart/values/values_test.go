package values_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"example.com/kubectl-release/pkg/chart/values"
)

func ExampleUser() {
	var user values.User
	if err := user.AddFile("prod.yaml", []byte("replicas: 3\nimage:\n  tag: v1\n")); err != nil {
		panic(err)
	}
	if err := user.Set("image.tag=v2"); err != nil {
		panic(err)
	}
	defaults := map[string]any{"replicas": 1, "port": 80}
	for _, entry := range user.Origins().List(values.Coalesce(defaults, user.Map()), "the chart") {
		fmt.Println(entry.Path, entry.Value, "from", entry.Origin)
	}
	// Output:
	// image.tag v2 from --set
	// port 80 from the chart
	// replicas 3 from prod.yaml:1
}

func TestFileOrigins(t *testing.T) {
	got := values.FileOrigins("f", []byte("base: &b\n  a: 1\n  c: 1\n---\nx: &x {a: 1, c: 1}\nuse:\n  <<: *x\n  c: 2\non: []\n\"a.b\":\n  - k: 1\n"))
	want := values.Origins{
		"base.a": "f:2", "base.c": "f:3", "x.a": "f:5", "x.c": "f:5", "use.a": "f:5", "use.c": "f:8", "true": "f:9", `a\.b[0].k`: "f:11",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestOriginsForgetWhatWasReplaced(t *testing.T) {
	var user values.User
	if err := user.AddFile("f", []byte("a: {b: 1}\nl: [1, 2]")); err != nil {
		t.Fatal(err)
	}
	if err := user.Set("a=null,l={3}"); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(values.Origins{"a": "--set", "l[0]": "--set"}, user.Origins()); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func FuzzSet(f *testing.F) {
	for _, seed := range []string{"a.b[0].c=v,d={x,y}", `a\.b=c\,d`, "a[1][2]=", "a=1,a.b=2", `a={"b":[1]},c=`, "a[0", "=", "a.=1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var user values.User
		for _, set := range []func(string) error{user.SetJSON, user.Set, user.SetString, user.SetLiteral} {
			_ = set(text)
		}
		if _, err := json.Marshal(user.Map()); err != nil {
			t.Fatal(err)
		}
		// The path that is shown for a key sets that same key.
		if key := string([]rune(text)); key != "" {
			var again values.User
			if err := again.Set(values.Child("top", key) + "=1"); err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(map[string]any{"top": map[string]any{key: int64(1)}}, again.Map()); diff != "" {
				t.Fatalf("-want +got:\n%s", diff)
			}
		}
	})
}

func BenchmarkParse(b *testing.B) {
	for _, tables := range []int{10, 10_000} {
		var text strings.Builder
		for i := range tables {
			fmt.Fprintf(&text, "# The settings of a component.\ncomponent%d:\n  enabled: true\n  ports: [80, 443]\n", i)
		}
		data := []byte(text.String())
		b.Run(fmt.Sprint(tables), func(b *testing.B) {
			for b.Loop() {
				if _, err := values.Parse("values.yaml", data); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
