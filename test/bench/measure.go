package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"example.com/kubectl-release/test/sandbox/tools"
)

const releaseName = "bench"

// job is one command to time.
type job struct {
	work string // its name in the tables
	args []string
	code int // the exit code that it should have
}

// sample is what one run of a job cost.
type sample struct {
	Wall, CPU time.Duration
	Memory    int64
	End       time.Time
	Code      int

	work     string
	requests int
	stdout   []byte
}

// time runs one job. The programs read no repository or credentials of the user's.
func (b *bench) time(ctx context.Context, p program, r route, j job) (sample, error) {
	if r != offline {
		if err := b.settle(ctx); err != nil {
			return sample{}, err
		}
	}
	// With files, no reader in this process competes for a core while the clock runs.
	var files [3]*os.File
	for i, name := range []string{"stdout", "stderr", "report"} {
		file, err := os.Create(filepath.Join(b.dir, name))
		if err != nil {
			return sample{}, err
		}
		defer file.Close()
		files[i] = file
	}
	cmd := exec.CommandContext(ctx, b.stopwatch, append([]string{p.path}, j.args...)...)
	cmd.Env, cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = tools.Environ(p.home, b.kubeconfig(r)), files[0], files[1], files[2:]
	// An interrupt must end the program under the stopwatch too.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	b.proxy.Reset()
	err := cmd.Run()
	read := func(i int) []byte {
		data, readErr := os.ReadFile(files[i].Name())
		err = cmp.Or(err, readErr)
		return data
	}
	s := sample{work: j.work, stdout: read(0), requests: len(b.proxy.Requests())}
	stderr, report := read(1), read(2)
	err = cmp.Or(err, json.Unmarshal(report, &s))
	if err == nil && s.Code != j.code {
		err = fmt.Errorf("exit code %d", s.Code)
	}
	if err != nil {
		return s, fmt.Errorf("%s %s: %w\n%s", p.name, strings.Join(j.args, " "), err, bytes.TrimSpace(stderr))
	}
	if b.trace && r == counted && p.name == b.ours.name {
		b.printRequests(j, s.End.Add(-s.Wall))
	}
	return s, nil
}

// runUntimed runs the plugin to prepare a case. Unlike time, it may be called concurrently.
func (b *bench) runUntimed(ctx context.Context, args []string) error {
	cmd := exec.CommandContext(ctx, b.ours.path, args...)
	cmd.Env = tools.Environ(b.ours.home, b.kubeconfig(loopback))
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", strings.Join(args, " "), err, out)
	}
	return nil
}

func (b *bench) printRequests(j job, start time.Time) {
	log.Println("$", strings.Join(j.args, " "))
	for _, r := range b.proxy.Requests() {
		log.Printf("%6d ms  %s", r.Time.Sub(start).Milliseconds(), r)
	}
}

// timeAll runs the jobs in order.
func (b *bench) timeAll(ctx context.Context, p program, r route, jobs ...job) ([]sample, error) {
	var samples []sample
	for _, j := range jobs {
		s, err := b.time(ctx, p, r, j)
		if err != nil {
			return nil, err
		}
		samples = append(samples, s)
	}
	return samples, nil
}

// turn is one program's go at a case.
type turn func(p program, r route) ([]sample, error)

// figure sums up one program's samples of one work. It is zero if the program took no part.
type figure struct {
	wall, cpu      time.Duration
	memory         int64
	runs, requests int
}

// figures holds the results of a case by program and work.
type figures map[string]map[string]figure

// inTurns gives each program a turn, again and again, so that a slow spell of the machine hits all alike.
// Their first turn is not timed: it counts the requests, and warms the machine up.
func (b *bench) inTurns(programs []program, r route, take turn) (figures, error) {
	first := counted
	if r == offline {
		first = offline
	}
	counts, samples, used := map[string][]sample{}, map[string][]sample{}, map[string]time.Duration{}
	for _, p := range programs {
		var err error
		if counts[p.name], err = take(p, first); err != nil {
			return nil, err
		}
	}
	for run := range b.runs {
		for _, p := range programs {
			if run > 0 && used[p.name] >= b.budget {
				continue
			}
			start := time.Now()
			taken, err := take(p, r)
			if err != nil {
				return nil, err
			}
			samples[p.name], used[p.name] = append(samples[p.name], taken...), used[p.name]+time.Since(start)
		}
	}
	all := figures{}
	for name := range samples {
		all[name] = map[string]figure{}
		for _, count := range counts[name] {
			all[name][count.work] = summarize(samples[name], count)
		}
	}
	return all, nil
}

// summarize returns the figure of count's work.
func summarize(samples []sample, count sample) figure {
	f := figure{requests: count.requests}
	var walls, cpus []time.Duration
	for _, s := range samples {
		if s.work == count.work {
			walls, cpus, f.memory = append(walls, s.Wall), append(cpus, s.CPU), max(f.memory, s.Memory)
		}
	}
	f.wall, f.cpu, f.runs = median(walls), median(cpus), len(walls)
	return f
}

func median(times []time.Duration) time.Duration {
	sorted := slices.Sorted(slices.Values(times))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
