package nested

import (
	"fmt"
	"testing"
)

func TestWithLeavesItsInputAlone(t *testing.T) {
	obj := map[string]any{"a": map[string]any{"b": "old", "c": "text"}}
	for want, got := range map[string]map[string]any{
		"map[a:map[b:new c:text]]":              With(obj, "new", "a", "b"),
		"map[a:map[c:text]]":                    With(obj, nil, "a", "b"),
		"map[a:map[b:old c:text]]":              With(obj, nil, "x", "y"),
		"map[a:map[b:old c:text] x:map[y:new]]": With(obj, "new", "x", "y"),
	} {
		if fmt.Sprint(got) != want {
			t.Errorf("got %v, want %s", got, want)
		}
	}
	if Get[string](obj, "a", "b") != "old" || Get[string](obj, "a", "c", "below text") != "" || Get[bool](obj, "a") {
		t.Errorf("the input now reads as %v", obj)
	}
}
