package manual

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestCommandsOfAPage(t *testing.T) {
	const page = "Run `kubectl release list`, not `helm list`.\n\n" +
		"    cat a | A=b kubectl release install web - \\\n      --set 'a=b c' 2>log || kubectl release rollback web  # undo\n\n" +
		"```\n$ kubectl release status web\nkubectl release is output here\n```\n"
	blocks, spans := Code(page)
	var got [][]string
	for _, code := range append(blocks, spans...) {
		got = append(got, Commands(code)...)
	}
	want := [][]string{{"install", "web", "-", "--set", "a=b c"}, {"rollback", "web"}, {"status", "web"}, {"list"}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
