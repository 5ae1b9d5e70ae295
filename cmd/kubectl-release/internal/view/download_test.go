package view

import (
	"strings"
	"testing"
	"time"

	"example.com/kubectl-release/pkg/repo"
)

// downloadFor shows a download of 1 MB a second.
func downloadFor(duration time.Duration, size func() Size) string {
	var out strings.Builder
	var elapsed time.Duration
	d := NewDownloads(&out, size)
	d.now = func() time.Time { return time.Time{}.Add(elapsed) }
	for ; elapsed <= duration; elapsed += 100 * time.Millisecond {
		d.Update(repo.Progress{Name: "index\a.yaml", Received: elapsed.Microseconds(), Total: duration.Microseconds(), Ended: elapsed == duration})
	}
	return out.String()
}

func TestOnlyLongDownloadsShowProgress(t *testing.T) {
	terminal := func() Size { return Size{Columns: 80, Rows: 24} }
	if got := downloadFor(time.Second, terminal) + downloadFor(time.Second, nil); got != "" {
		t.Errorf("a short download printed %q", got)
	}
	const want = "Downloading index\\a.yaml: 1.0 of 10.0 MB (10%)\nDownloading index\\a.yaml: 6.0 of 10.0 MB (60%)\n"
	if got := downloadFor(10*time.Second, nil); got != want {
		t.Errorf("a log got %q, want %q", got, want)
	}
	if got := downloadFor(2*time.Second, terminal); !strings.Contains(got, "(95%)") || !strings.HasSuffix(got, eraseBelow+"\r") {
		t.Errorf("a terminal got %q, want lines that are erased at the end", got)
	}
}
