package view

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	"example.com/kubectl-release/pkg/repo"
)

// Downloads shows the progress of the downloads that last longer than a moment. It is safe for concurrent use.
type Downloads struct {
	mu     sync.Mutex
	block  liveBlock
	size   func() Size
	now    func() time.Time
	active map[string]*download
}

type download struct {
	repo.Progress
	due   time.Time // of its next line
	shown bool
}

// NewDownloads returns a display that redraws its lines on a terminal of the given size. With a nil size it
// prints a line every few seconds.
func NewDownloads(w io.Writer, size func() Size) *Downloads {
	return &Downloads{block: liveBlock{w: w}, size: size, now: time.Now, active: map[string]*download{}}
}

// Update takes the new state of one download.
func (d *Downloads) Update(p repo.Progress) {
	d.mu.Lock()
	defer d.mu.Unlock()
	now := d.now()
	current := d.active[p.Name]
	if current == nil {
		current = &download{due: now.Add(time.Second)}
		d.active[p.Name] = current
	}
	current.Progress = p
	switch {
	case p.Ended:
		if delete(d.active, p.Name); current.shown && d.size != nil {
			d.draw()
		}
	case now.Before(current.due):
	case d.size == nil:
		current.due = now.Add(5 * time.Second)
		d.draw(downloadLine(p))
	default:
		current.due, current.shown = now.Add(100*time.Millisecond), true
		d.draw()
	}
}

// Print prints a permanent line, above the downloads.
func (d *Downloads) Print(line string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.draw(Text(line))
}

func (d *Downloads) draw(permanent ...string) {
	if d.size == nil {
		_ = writeLines(d.block.w, permanent) // a display that cannot print must not stop a download
		return
	}
	var frame []string
	for _, name := range slices.Sorted(maps.Keys(d.active)) {
		if d.active[name].shown {
			frame = append(frame, downloadLine(d.active[name].Progress))
		}
	}
	d.block.draw(permanent, frame, d.size())
}

func downloadLine(p repo.Progress) string {
	const megabyte = 1e6
	line := fmt.Sprintf("Downloading %s: %.1f", Line(p.Name), float64(p.Received)/megabyte)
	if p.Total <= 0 {
		return line + " MB"
	}
	return fmt.Sprintf("%s of %.1f MB (%d%%)", line, float64(p.Total)/megabyte, 100*p.Received/p.Total)
}
