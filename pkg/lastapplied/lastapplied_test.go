package lastapplied_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/validation"

	"example.com/kubectl-release/pkg/lastapplied"
)

func object(kind string, data map[string]any) map[string]any {
	return map[string]any{"apiVersion": "v1", "kind": kind, "metadata": map[string]any{"name": "web"}, "data": data}
}

func ExampleEncode() {
	for _, kind := range []string{"ConfigMap", "Secret"} {
		text, _ := lastapplied.Encode(object(kind, map[string]any{"a": "YQ=="}), nil)
		fmt.Print(text)
	}
	// Output:
	// {"apiVersion":"v1","data":{"a":"YQ=="},"kind":"ConfigMap","metadata":{"annotations":{},"name":"web"}}
	// {"apiVersion":"v1","data":{"a":""},"kind":"Secret","metadata":{"annotations":{},"name":"web"}}
}

func TestTheLimitIsTheServers(t *testing.T) {
	others := map[string]any{"other": "value", lastapplied.Key: "an old one takes no room"}
	empty, _ := lastapplied.Encode(object("ConfigMap", map[string]any{"a": ""}), others)
	fits := lastapplied.Limit - len(lastapplied.Key+empty+"other"+"value")
	text, _ := lastapplied.Encode(object("ConfigMap", map[string]any{"a": strings.Repeat("x", fits)}), others)
	if text == "" || validation.ValidateAnnotationsSize(map[string]string{"other": "value", lastapplied.Key: text}) != nil ||
		validation.ValidateAnnotationsSize(map[string]string{"other": "value", lastapplied.Key: text + "x"}) == nil {
		t.Errorf("the largest annotation has %d bytes", len(text))
	}
	for _, value := range []string{strings.Repeat("x", fits+1), strings.Repeat("<", fits/5)} {
		if text, err := lastapplied.Encode(object("ConfigMap", map[string]any{"a": value}), others); text != "" || err != nil {
			t.Errorf("%d bytes, %v", len(text), err)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(`{"apiVersion":"v1","kind":"Secret","stringData":{"a":"b"},"metadata":{"annotations":{"a":null}}}`)
	f.Add(`["hunter2"`)
	f.Fuzz(func(t *testing.T, text string) {
		manifest, err := lastapplied.Decode(text)
		if err != nil {
			if !errors.Is(err, lastapplied.ErrCorrupt) {
				t.Fatal(err)
			}
			return
		}
		first, _ := lastapplied.Encode(manifest, nil)
		again, err := lastapplied.Decode(first)
		if second, _ := lastapplied.Encode(again, nil); err != nil || first != "" && len(second) > len(first) {
			t.Errorf("%q became %q (%v)", first, second, err)
		}
	})
}

func BenchmarkEncode(b *testing.B) {
	for _, keys := range []int{10, 5000, 50000} {
		data := map[string]any{}
		for i := range keys {
			data[fmt.Sprint("key", i)] = "a value of some length"
		}
		b.Run(fmt.Sprint(keys, "-keys"), func(b *testing.B) {
			for b.Loop() {
				if _, err := lastapplied.Encode(object("ConfigMap", data), nil); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
