package view

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestClipCountsColumnsAndKeepsColoursClosed(t *testing.T) {
	red := Style{Color: true}.Red
	for _, c := range []struct {
		line    string
		columns int
		want    string
	}{
		{"abcdef", 6, "abcdef"},
		{"abcdef", 5, "abcd…"},
		{"日本語です", 6, "日本…"},
		{"e\u0301e\u0301e\u0301", 3, "e\u0301e\u0301e\u0301"},
		{red("abcdef"), 4, red("abc…")},
		{"abc", 0, ""},
	} {
		if got := Clip(c.line, c.columns); got != c.want {
			t.Errorf("Clip(%q, %d) = %q, want %q", c.line, c.columns, got, c.want)
		}
	}
}

func TestColumnsAlignColouredAndWideCells(t *testing.T) {
	red := Style{Color: true}.Red
	got := Columns([][]string{{"NAME", "STATUS", "NOTE"}, {"日本", red("failed"), ""}, {"a remark that widens no column"}})
	want := []string{"NAME   STATUS   NOTE", "日本   " + red("failed"), "a remark that widens no column"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestWrapBreaksAtSpaces(t *testing.T) {
	want := []string{"one two", "three", "unbreakable", "x"}
	if diff := cmp.Diff(want, Wrap("one two three unbreakable x", 7)); diff != "" {
		t.Error(diff)
	}
}

func TestPageEscapesAllText(t *testing.T) {
	const text = "<b id=\"x\">&\x1b"
	var out strings.Builder
	page := Page{Title: text, Subtitle: text, Body: []HTML{El("p.a.b", Attr{"title", text}, text, 7)}}
	if err := page.Write(&out); err != nil {
		t.Fatal(err)
	}
	const escaped = `&lt;b id=&#34;x&#34;&gt;&amp;\x1b`
	if want := `<p class="a b" title="` + escaped + `">` + escaped + `7</p>`; !strings.Contains(out.String(), want) {
		t.Errorf("no %s in\n%s", want, out.String())
	}
	if strings.Contains(out.String(), "<b ") || strings.Contains(out.String(), "\x1b") {
		t.Errorf("text became markup:\n%s", out.String())
	}
}
