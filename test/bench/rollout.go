package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"example.com/kubectl-release/test/sandbox/tools"
)

func exampleChart(values ...string) (chart, error) {
	root, err := tools.Root()
	return chart{name: "web", path: filepath.Join(root, "examples", "web"), values: values}, err
}

// rollout times how long an upgrade goes on after its Deployment is complete. That includes recording the
// revision, so the end was seen sooner.
func (b *bench) rollout(ctx context.Context) error {
	c, err := exampleChart("--wait", "--set", "replicas=1")
	if err != nil {
		return err
	}
	const work = "rollout"
	c.change = "image.tag=ready-after-500ms"
	all, err := b.inTurns(b.withPeers(b.helm), loopback, func(p program, r route) ([]sample, error) {
		namespace, err := b.newNamespace(ctx)
		if err != nil {
			return nil, err
		}
		flags := []string{"--namespace", namespace}
		if _, err := b.time(ctx, p, loopback, job{args: slices.Concat(c.args("install", false), flags)}); err != nil {
			return nil, err
		}
		changes, err := b.client.AppsV1().Deployments(namespace).Watch(ctx, metav1.ListOptions{})
		if err != nil {
			return nil, err
		}
		defer changes.Stop()
		completed := make(chan time.Time, 1)
		go noteCompletion(changes, completed)
		s, err := b.time(ctx, p, r, job{work: work, args: slices.Concat(c.args("upgrade", true), flags)})
		if err != nil {
			return nil, err
		}
		select {
		case at := <-completed:
			s.Wall = s.End.Sub(at)
			return []sample{s}, nil
		case <-time.After(time.Minute):
			return nil, errors.New("the rollout did not complete")
		}
	})
	if err != nil {
		return err
	}
	ours, helm := all[b.ours.name][work], all[b.helm.name][work]
	printTable("From the end of a rollout to the exit of `upgrade --wait`", []string{"Plugin", "Helm", "Requests", "Runs"},
		[][]string{{seconds(ours), seconds(helm), sideBySide(requests, ours, helm), sideBySide(runs, ours, helm)}})
	b.target("The end of a rollout", "seen within 100 ms", fmt.Sprintf("exit after %d ms", ours.wall.Milliseconds()), ours.wall <= 100*time.Millisecond)
	return nil
}

// noteCompletion sends the time at which only available pods of the Deployment's second generation are left.
func noteCompletion(changes watch.Interface, completed chan<- time.Time) {
	for change := range changes.ResultChan() {
		if d, ok := change.Object.(*appsv1.Deployment); ok && d.Status.ObservedGeneration > 1 {
			if want, s := *d.Spec.Replicas, d.Status; s.Replicas == want && s.UpdatedReplicas == want && s.AvailableReplicas == want {
				completed <- time.Now()
				return
			}
		}
	}
}
