package release

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"example.com/kubectl-release/pkg/apply/plan"
	"example.com/kubectl-release/pkg/history"
	"example.com/kubectl-release/pkg/kube"
	"example.com/kubectl-release/pkg/lastapplied"
	"example.com/kubectl-release/pkg/redact"
)

// Resources is the live state of a revision's objects of one kind.
type Resources struct {
	Resource kube.Resource
	// Related marks the pods that the revision's workloads select.
	Related bool
	// Columns and Rows are what kubectl get would print, with one row for each of Objects.
	Columns []string
	Rows    [][]any
	Objects []*kube.Object
	// Absent maps the name of each object that is missing from Objects to the reason.
	Absent map[string]string
}

// The reasons in Resources.Absent.
const (
	absentMissing   = "missing"
	absentExpired   = "removed by its TTL"
	absentForbidden = "you are not allowed to read it"
	absentNotServed = "the cluster does not serve this kind"
	absentNameless  = "it has no name"
)

// LiveResources reads the objects that a record lists, by kind in the record's order, and then their pods.
func LiveResources(ctx context.Context, client *kube.Client, record *history.Record) ([]*Resources, error) {
	manifests, err := new(decoder).recorded(record)
	if err != nil {
		return nil, fmt.Errorf("read the manifest of revision %d: %w", record.Version, err)
	}
	discovery, err := client.Discover(ctx)
	if err != nil {
		return nil, err
	}
	var own, related []*tableRead
	for _, m := range manifests {
		read := newTableRead(discovery, m.Object, cmp.Or(m.Object.GetNamespace(), record.Namespace))
		own = append(own, read)
		if selector := podSelector(m.Object); selector != "" {
			related = append(related, &tableRead{resource: kube.Pods, namespace: read.namespace, selector: selector})
		}
	}
	var group errgroup.Group
	for _, read := range slices.Concat(own, related) {
		group.Go(func() error { return read.send(ctx, client) })
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return append(groupByKind(own), groupByKind(related)...), nil
}

// noteResources tells a redactor of the live Secrets among groups, which may hold values that no revision has.
func noteResources(secrets *redact.Redactor, groups []*Resources) {
	for _, group := range groups {
		for _, obj := range group.Objects {
			if group.Resource == kube.Secrets {
				secrets.AddObject(obj.Object)
			}
		}
	}
}

// redactResources returns a copy of groups whose objects are safe to print in a log. A Secret has its keys and no values.
func redactResources(secrets *redact.Redactor, groups []*Resources) []*Resources {
	redacted := make([]*Resources, len(groups))
	for i, group := range groups {
		redacted[i] = new(*group)
		redacted[i].Objects = make([]*kube.Object, len(group.Objects))
		for n, obj := range group.Objects {
			masked, _ := secrets.Value("", obj.Object).(map[string]any)
			safe := &kube.Object{Object: lastapplied.Redact(masked)}
			if group.Resource == kube.Secrets { // its mask would not be the JSON that readers expect
				unstructured.RemoveNestedField(safe.Object, "metadata", "annotations", lastapplied.Key)
			}
			redacted[i].Objects[n] = safe
		}
	}
	return redacted
}

func podSelector(obj *kube.Object) string {
	if ref := kube.RefOf(obj); ref.Group != "apps" && !ref.Is("batch", "Job") {
		return ""
	}
	matchLabels, _, _ := unstructured.NestedStringMap(obj.Object, "spec", "selector", "matchLabels")
	selector, err := labels.ValidatedSelectorFromSet(matchLabels)
	if err != nil {
		return ""
	}
	return selector.String()
}

// tableRead is one request for the server's table of a named object, or of those that a selector matches.
type tableRead struct {
	resource                  kube.Resource
	namespace, name, selector string
	expires                   bool // it is a Job with a TTL

	absent string
	table  struct {
		Columns []metav1.TableColumnDefinition `json:"columnDefinitions"`
		Rows    []struct {
			Cells  []any          `json:"cells"`
			Object map[string]any `json:"object"`
		} `json:"rows"`
	}
}

func newTableRead(discovery *kube.Discovery, obj *kube.Object, namespace string) *tableRead {
	resource, served := plan.LocateRecorded(discovery, obj)
	read := &tableRead{resource: resource, namespace: namespace, name: obj.GetName(), expires: kube.Expires(obj)}
	if !served {
		read.absent = absentNotServed
	} else if read.name == "" {
		read.absent = absentNameless
	}
	return read
}

func (t *tableRead) send(ctx context.Context, client *kube.Client) error {
	if t.absent != "" {
		return nil
	}
	query := url.Values{"includeObject": {string(metav1.IncludeObject)}}
	if t.selector != "" {
		query.Set("labelSelector", t.selector)
	}
	body, err := client.Do(ctx, kube.Request{Path: t.resource.Path(t.namespace, t.name), Query: query, Accept: "application/json;as=Table;v=v1;g=meta.k8s.io"})
	switch {
	case apierrors.IsNotFound(err) && t.expires:
		t.absent = absentExpired
	case apierrors.IsNotFound(err):
		t.absent = absentMissing
	case apierrors.IsForbidden(err):
		t.absent = absentForbidden
	case err != nil:
		return fmt.Errorf("read %s/%s: %w", t.resource.Kind, cmp.Or(t.name, t.selector), err)
	default:
		return kjson.Unmarshal(body, &t.table)
	}
	return nil
}

func groupByKind(reads []*tableRead) []*Resources {
	var groups []*Resources
	seen := map[kube.Ref]bool{}
	for _, read := range reads {
		i := slices.IndexFunc(groups, func(g *Resources) bool { return g.Resource == read.resource })
		if i < 0 {
			i, groups = len(groups), append(groups, &Resources{Resource: read.resource, Related: read.selector != "", Absent: map[string]string{}})
		}
		groups[i].add(read, seen)
	}
	return slices.DeleteFunc(groups, func(g *Resources) bool { return g.Related && len(g.Objects) == 0 })
}

func (g *Resources) add(read *tableRead, seen map[kube.Ref]bool) {
	if read.absent != "" {
		if !g.Related {
			g.Absent[read.name] = read.absent
		}
		return
	}
	var shown []int // the others are for kubectl get -o wide
	g.Columns = nil
	for i, column := range read.table.Columns {
		if column.Priority == 0 {
			shown, g.Columns = append(shown, i), append(g.Columns, column.Name)
		}
	}
	for _, row := range read.table.Rows {
		obj := &kube.Object{Object: row.Object}
		obj.SetGroupVersionKind(g.Resource.GVK())
		if ref := kube.RefOf(obj); !seen[ref] {
			seen[ref] = true
			cells := make([]any, len(shown))
			for to, from := range shown {
				if from < len(row.Cells) {
					cells[to] = row.Cells[from]
				}
			}
			g.Rows, g.Objects = append(g.Rows, cells), append(g.Objects, obj)
		}
	}
}
