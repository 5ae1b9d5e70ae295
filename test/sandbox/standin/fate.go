package standin

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
)

const (
	forever = time.Duration(math.MaxInt64)
	// always is as many failures as fill a day.
	always = 300
	// moment is long enough for a watcher to see a passing state.
	moment = 200 * time.Millisecond
)

// fate is what an image's name says its container will do.
type fate struct {
	invalid                    bool
	failedPulls, crashes       int
	outOfMemory, badCommand    bool
	staysTerminated, escapes   bool
	pullTakes                  time.Duration
	startsAfter, readyAfter    time.Duration
	crashesAfter, takes, stops time.Duration
}

var (
	numberedWord = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(pull-takes|starts-after|ready-after|crashes-after|job-takes|stops-after)-(\d+m?s)|crashes-(\d+)-times`)
	})
	invalidImage = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\s|:$|^[^:]*[A-Z]`) })
)

func fateOf(image string) fate {
	has := func(word string) bool { return strings.Contains(image, word) }
	f := fate{
		invalid: invalidImage().MatchString(image), outOfMemory: has("out-of-memory"), badCommand: has("bad-command"),
		staysTerminated: has("stays-terminated"), escapes: has("logs-escapes"),
	}
	if has("never-pulls") {
		f.failedPulls = always
	} else if has("pull-fails-once") {
		f.failedPulls = 1
	}
	if has("crashes") || has("job-fails") || f.outOfMemory || f.badCommand {
		f.crashes = always
	}
	if has("never-ready") {
		f.readyAfter = forever
	}
	times := map[string]*time.Duration{
		"starts-after": &f.startsAfter, "ready-after": &f.readyAfter, "crashes-after": &f.crashesAfter,
		"pull-takes": &f.pullTakes, "job-takes": &f.takes, "stops-after": &f.stops,
	}
	for _, match := range numberedWord().FindAllStringSubmatch(image, -1) {
		if target := times[match[1]]; target != nil {
			*target, _ = time.ParseDuration(match[2])
		} else {
			count, _ := strconv.Atoi(match[3])
			f.crashes = min(count, always)
		}
	}
	return f
}
