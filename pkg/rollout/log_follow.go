package rollout

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/url"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"example.com/kubectl-release/pkg/kube"
)

const (
	mostLoggedPods = 10
	longestLogLine = 1 << 20
)

// LogOptions say whose logs FollowLogs reads, and where they go. Its functions are called from several goroutines.
type LogOptions struct {
	// Skip holds the pods that are not to be followed.
	Skip map[types.UID]bool
	// Open returns the writer for one run of a container. It gets whole lines, and is closed at the end.
	Open func(pod, container string) io.WriteCloser
	// OnGap is told, once, why some of the logs are missing.
	OnGap func(error)
}

// LogFollower streams the logs of one object's pods, as their containers start.
type LogFollower struct {
	client *kube.Client
	owner  *kube.Object
	opts   LogOptions

	ctx    context.Context // of the streams
	cancel context.CancelFunc
	// ending is done once Finish has been called, and the streams are only to deliver what has been written so far.
	ending    context.Context
	end       context.CancelFunc
	watching  sync.WaitGroup
	streaming sync.WaitGroup
	gap       sync.Once

	runs map[types.UID]map[string]bool // that have a stream, by pod; only the watch uses it, and then Finish
}

// FollowLogs starts to stream the logs of a Pod, or of the first ten pods of a Job or a workload.
func FollowLogs(ctx context.Context, client *kube.Client, owner *kube.Object, opts LogOptions) *LogFollower {
	f := &LogFollower{client: client, owner: owner, opts: opts, runs: map[types.UID]map[string]bool{}}
	f.ctx, f.cancel = context.WithCancel(kube.WithFewRetries(ctx))
	f.ending, f.end = context.WithCancel(f.ctx)
	f.watching.Go(func() {
		err := client.Follow(f.ending, kube.Pods, owner.GetNamespace(), PodsOf(owner), func(u kube.Update) error {
			f.see(u.Changed)
			return nil
		})
		if f.ending.Err() == nil {
			f.report(err)
		}
	})
	return f
}

// Finish returns when what the containers have written so far is delivered. A log that keeps growing is cut off.
func (f *LogFollower) Finish() {
	defer f.cancel()
	limit := 3 * time.Second
	if kube.RefOf(f.owner).RunsOnce() { // its log has an end, and the pod may be deleted next
		limit = 15 * time.Second
	}
	defer time.AfterFunc(limit, f.cancel).Stop()
	f.end()
	f.watching.Wait()
	// The watch may lag behind the one that has ended the wait.
	if pods, err := f.client.List(f.ctx, kube.Pods, f.owner.GetNamespace(), PodsOf(f.owner)); err != nil {
		f.report(err)
	} else {
		f.see(pods.Items)
	}
	f.streaming.Wait()
}

func (f *LogFollower) report(err error) {
	if err != nil && f.ctx.Err() == nil {
		f.gap.Do(func() { f.opts.OnGap(err) })
	}
}

func (f *LogFollower) see(pods []*kube.Object) {
	for _, obj := range pods {
		uid := obj.GetUID()
		for _, c := range parsePod(obj, nil, time.Now()).containers {
			run := fmt.Sprint(c.Name, "/", c.RestartCount)
			switch {
			case f.opts.Skip[uid] || !c.hasRun() || f.runs[uid][run]:
				continue
			case f.runs[uid] == nil && len(f.runs) == mostLoggedPods:
				f.report(fmt.Errorf("only its first %d pods are followed", mostLoggedPods))
				continue
			case f.runs[uid] == nil:
				f.runs[uid] = map[string]bool{}
			}
			f.runs[uid][run] = true
			f.streaming.Go(func() { f.report(f.stream(obj.GetName(), c.Name)) })
		}
	}
}

func (f *LogFollower) stream(pod, container string) error {
	ctx, cancel := context.WithCancel(f.ctx)
	defer cancel()
	query := url.Values{"container": {container}, "follow": {"true"}}
	body, err := f.client.Stream(ctx, kube.Request{Path: kube.Pods.Path(f.owner.GetNamespace(), pod) + "/log", Query: query, Accept: "*/*"})
	if err != nil {
		return err
	}
	defer func() { _ = body.Close() }()
	w := f.opts.Open(pod, container)
	defer func() { _ = w.Close() }()

	// The log of a container that still runs has no end, so a pause in the output after Finish counts as the end.
	const silence = time.Second
	quiet := time.AfterFunc(silence, cancel)
	quiet.Stop()
	defer context.AfterFunc(f.ending, func() { quiet.Reset(silence) })()

	lines := bufio.NewScanner(body)
	lines.Buffer(nil, longestLogLine)
	// After an error the scanner returns an incomplete line, which might be a part of a secret.
	for lines.Scan() && lines.Err() == nil {
		if _, err := io.WriteString(w, lines.Text()+"\n"); err != nil {
			return err
		}
		if f.ending.Err() != nil {
			quiet.Reset(silence)
		}
	}
	select {
	case <-ctx.Done():
		return nil
	default:
		return lines.Err()
	}
}
