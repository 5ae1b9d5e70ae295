// Package apply is the part of a deploy that talks to the cluster. A [Reader] observes what a planner asks for and
// has the server check the plan. A [Run] is the only code that writes a release's objects, and keeps the journal.
//
// What to write is decided in package plan, and the merge of one object in package merge. Both are pure.
package apply

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/kubectl-release/pkg/apply/merge"
	"example.com/kubectl-release/pkg/apply/plan"
	"example.com/kubectl-release/pkg/kube"
)

// Plan calls a planner until the observation holds all that it needs.
func (r *Reader) Plan(ctx context.Context, planner plan.Planner) (*plan.Plan, error) {
	return resolve(ctx, r, plan.NewObservation(), planner)
}

// resolve answers a pure function's questions until it has a result.
func resolve[T any](ctx context.Context, r *Reader, seen *plan.Observation, decide func(*plan.Observation) (T, *plan.Needs, error)) (T, error) {
	for {
		result, needs, err := decide(seen)
		if needs != nil && err == nil {
			err = r.observe(ctx, seen, needs)
		}
		if needs == nil || err != nil {
			return result, err
		}
	}
}

// Prefetch starts reading objects and lists that a plan will probably need.
func (r *Reader) Prefetch(ctx context.Context, needs *plan.Needs) {
	var recorded, others []address
	for _, at := range needs.Objects {
		where := address{collection{at.Resource, at.Ref.Namespace}, at.Ref.Name}
		if at.Recorded {
			recorded = append(recorded, where)
		} else {
			others = append(others, where)
		}
	}
	r.start(ctx, recorded, true)
	r.start(ctx, others, false)
	for _, query := range needs.Lists {
		go func() { _, _ = r.List(ctx, query) }() // observe gets the result
	}
}

// observe adds to seen all that needs asks for, in one round trip.
func (r *Reader) observe(ctx context.Context, seen *plan.Observation, needs *plan.Needs) (err error) {
	if needs.Kinds {
		seen.Kinds, err = r.client.Discover(ctx)
		return err
	}
	r.Prefetch(ctx, needs)
	var group errgroup.Group
	if needs.Older {
		group.Go(func() error {
			seen.Older = []plan.Revision{}
			if r.Older != nil {
				seen.Older = append(seen.Older, r.Older(ctx)...)
			}
			return nil
		})
	}
	group.Go(func() error {
		r.observeReleases(ctx, seen, needs.Releases)
		return nil
	})
	group.Go(func() error { return r.observeSchemas(ctx, seen, needs.Schemas) })
	group.Go(func() error {
		for _, query := range needs.Lists {
			items, err := r.List(ctx, query)
			if err != nil && !isAnswer(err) {
				return err
			}
			seen.Lists[query] = plan.List{Items: items, Err: err}
		}
		return nil
	})
	group.Go(func() error {
		for _, at := range needs.Objects {
			obj, err := r.Get(ctx, at.Resource, at.Ref.Namespace, at.Ref.Name)
			if apierrors.IsForbidden(err) {
				seen.Forbidden[at.Ref] = err
			} else if err != nil {
				return err
			}
			seen.Live[at.Ref] = obj
		}
		return nil
	})
	return group.Wait()
}

// isAnswer reports whether err is the server's answer to a request, and not a failure to get one.
func isAnswer(err error) bool {
	_, answered := errors.AsType[*apierrors.StatusError](err)
	return answered && !kube.MayHaveLanded(err)
}

func (r *Reader) observeReleases(ctx context.Context, seen *plan.Observation, owners []plan.Owner) {
	revisions := make([][]plan.Revision, len(owners))
	if r.Release != nil {
		var reads sync.WaitGroup
		for i, owner := range owners {
			reads.Go(func() { revisions[i] = r.Release(ctx, owner) })
		}
		reads.Wait()
	}
	for i, owner := range owners {
		seen.Releases[owner] = revisions[i]
	}
}

func (r *Reader) observeSchemas(ctx context.Context, seen *plan.Observation, versions []schema.GroupVersion) error {
	var group errgroup.Group
	var mu sync.Mutex
	asked := map[schema.GroupVersion]bool{}
	for _, version := range versions {
		if asked[version] {
			continue
		}
		asked[version] = true
		group.Go(func() error {
			document, err := ReadSchemas(ctx, r.client, version)
			mu.Lock()
			defer mu.Unlock()
			seen.Schemas[version] = document
			return err
		})
	}
	return group.Wait()
}

// ReadSchemas fetches the schemas of a group and version, or returns nil if the cluster shows us none.
func ReadSchemas(ctx context.Context, client *kube.Client, version schema.GroupVersion) (*merge.OpenAPI, error) {
	data, err := client.Do(ctx, kube.Request{Path: "/openapi/v3/apis/" + version.String()})
	if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
		return nil, nil
	}
	var document *merge.OpenAPI
	if err == nil {
		document, err = merge.ParseOpenAPI(data)
	}
	if err != nil {
		return nil, fmt.Errorf("read the schema of %s: %w", version, err)
	}
	return document, nil
}
