package view

import (
	"fmt"
	"testing"
)

func TestAlignLines(t *testing.T) {
	for _, c := range []struct {
		texts []string
		want  string
	}{
		{[]string{"a\nb\nc", "a\nc", "a\nB\nc\nd"}, `[["a" "a" "a"] ["b" "" "B"] ["c" "c" "c"] ["" "" "d"]]`},
		{[]string{"a: 1\nb: 1", "b: 2\nc: 2"}, `[["a: 1" ""] ["b: 1" "b: 2"] ["" "c: 2"]]`},
		{[]string{"", "", "a"}, `[["" "" "a"]]`},
		{[]string{"z", "x\nz", "x\ny\nz"}, `[["" "x" "x"] ["" "" "y"] ["z" "z" "z"]]`},
	} {
		if got := fmt.Sprintf("%q", alignLines(c.texts...)); got != c.want {
			t.Errorf("%q: got %s, want %s", c.texts, got, c.want)
		}
	}
}
