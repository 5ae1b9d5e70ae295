// Package history keeps the revisions of releases in Helm's format, and the lock that lets one deploy of a
// release run at a time.
//
// A deploy calls Store.Read, Store.AwaitTurn, Store.Begin and Lock.Finish. With no concurrent deploy, each of them
// takes at most one round trip.
package history

import (
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"k8s.io/apimachinery/pkg/types"

	"example.com/kubectl-release/pkg/chart"
	"example.com/kubectl-release/pkg/chart/values"
	"example.com/kubectl-release/pkg/kube"
	"example.com/kubectl-release/pkg/redact"
)

// Status is the state of a revision, in Helm's words.
type Status string

// The states of a revision.
const (
	Unknown         Status = "unknown"
	Deployed        Status = "deployed"
	Superseded      Status = "superseded"
	Failed          Status = "failed"
	Uninstalling    Status = "uninstalling"
	Uninstalled     Status = "uninstalled"
	PendingInstall  Status = "pending-install"
	PendingUpgrade  Status = "pending-upgrade"
	PendingRollback Status = "pending-rollback"
)

// IsPending reports whether an install, upgrade or rollback has begun and not ended.
func (s Status) IsPending() bool {
	return s == PendingInstall || s == PendingUpgrade || s == PendingRollback
}

func (s Status) inProgress() bool { return s.IsPending() || s == Uninstalling }

// Record is one revision as Helm stores it. Each Unknown field holds the JSON members that this version does
// not know, which are written back as they came. Marshal it with its JSON method.
type Record struct {
	// The store sets Name, Namespace and Version when it begins a revision.
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
	Version   int    `json:"version"`
	Info      Info   `json:"info"`
	Hooks     []Hook `json:"hooks,omitempty"`
	// ApplyMethod is ClientSide or ServerSide. Helm 3 writes none.
	ApplyMethod string `json:"apply_method,omitempty"`
	Extra       Extra  `json:"kubectl_release,omitzero"`
	// Labels are the user's own labels on the record.
	Labels map[string]string `json:"-"`
	*Content
	Unknown jsontext.Value `json:",embed"` //nolint:staticcheck // an option of the JSON library that the linter does not know
}

// Content is the large part of a record. It is compressed once, however often the record is written, so it must
// not change after its first use. Records may share one, as a rollback does with its target.
type Content struct {
	Chart Chart `json:"chart,omitzero"`
	// Config holds the values that the user gave.
	Config   map[string]any `json:"config,omitempty"`
	Manifest string         `json:"manifest,omitempty"`

	source *payload // the stored form of content that was read
	once   sync.Once
	packed body
	err    error
}

// Chart is what a record keeps of its chart.
type Chart struct {
	Metadata *chart.Metadata `json:"metadata"`
	// Values are the chart's defaults.
	Values map[string]any `json:"values"`
	// Sources are only written. In a record that was read they are nil, and its Content stores them again as they were.
	Sources *Sources `json:"-"`
}

// Info says when a revision was made, and how it went.
type Info struct {
	FirstDeployed Time   `json:"first_deployed,omitzero"`
	LastDeployed  Time   `json:"last_deployed,omitzero"`
	Deleted       Time   `json:"deleted,omitzero"`
	Description   string `json:"description,omitempty"`
	Status        Status `json:"status,omitempty"`
	Notes         string `json:"notes,omitempty"`
	// RollbackRevision is the revision that this one restored, if it is a rollback.
	RollbackRevision int            `json:"rollback_revision,omitzero"`
	Unknown          jsontext.Value `json:",embed"` //nolint:staticcheck // an option of the JSON library that the linter does not know
}

// Hook is a hook as it was rendered, with the result of its last run.
type Hook struct {
	Name           string         `json:"name,omitempty"`
	Kind           string         `json:"kind,omitempty"`
	Path           string         `json:"path,omitempty"`
	Manifest       string         `json:"manifest,omitempty"`
	Events         []string       `json:"events,omitempty"`
	LastRun        HookRun        `json:"last_run"`
	Weight         int            `json:"weight,omitzero"`
	DeletePolicies []string       `json:"delete_policies,omitempty"`
	LogPolicies    []string       `json:"output_log_policies,omitempty"`
	Unknown        jsontext.Value `json:",embed"` //nolint:staticcheck // an option of the JSON library that the linter does not know
}

// HookRun is one run of a hook.
type HookRun struct {
	StartedAt   Time           `json:"started_at,omitzero"`
	CompletedAt Time           `json:"completed_at,omitzero"`
	Phase       Phase          `json:"phase"`
	Unknown     jsontext.Value `json:",embed"` //nolint:staticcheck // an option of the JSON library that the linter does not know
}

// Phase is how far the run of a hook got. It is empty if the hook has not run.
type Phase string

// The phases of a hook's run.
const (
	HookRunning   Phase = "Running"
	HookSucceeded Phase = "Succeeded"
	HookFailed    Phase = "Failed"
)

// format is the version of what we add to Helm's format. A later one may add members, and never changes the
// meaning of one that exists.
const format = 1

// Extra is what we add to Helm's record. Helm drops it whenever it rewrites a record, so any of it may be missing.
type Extra struct {
	// Format is set by the store. It is 0 in a record that Helm wrote last.
	Format int `json:"format,omitzero"`
	// Integers is set by the store. It has the paths of the values in Config that are integers and not floats.
	Integers []string `json:"integers,omitzero"`
	// Adopted lists the objects that existed before this revision took them over.
	Adopted   []kube.Ref `json:"adopted,omitempty"`
	HookEdits []HookEdit `json:"hook_edits,omitempty"`
	// Ordered says that the revision was applied in the order of its sync waves and weights.
	Ordered bool `json:"ordered,omitzero"`
	// Deployer is who made the revision.
	Deployer Deployer `json:"deployer,omitzero"`
	// UndoOf is the failed revision that this one undid.
	UndoOf int `json:"undo_of,omitzero"`
	// Templates is a digest of the chart's templates.
	Templates string     `json:"templates,omitempty"`
	CRDs      []CRDState `json:"crds,omitempty"`
	// Origins says where each value in Config was set.
	Origins values.Origins `json:"origins,omitempty"`
	// Generated holds secrets: what the chart generated for its Secrets, and the private keys of its CAs.
	Generated []chart.GeneratedNote `json:"generated,omitempty"`
	// Decrypted holds the values in the record that were given encrypted, which later commands mask too.
	Decrypted []redact.Field `json:"decrypted,omitempty"`
	Unknown   jsontext.Value `json:",embed"` //nolint:staticcheck // an option of the JSON library that the linter does not know
}

// Deployer is a user and a CI job, as the client has reported them. Either part may be empty.
type Deployer struct {
	User string `json:"user,omitempty"` // the cluster's name for them
	Job  string `json:"job,omitempty"`  // the CI job
}

// HookEdit names the fields of an object that changed while the revision's hooks ran.
type HookEdit struct {
	Ref   kube.Ref `json:"ref"`
	Paths []string `json:"paths"`
}

// CRDState identifies the live CRD that a document in crds/, with this digest, was known to match.
type CRDState struct {
	Digest     string    `json:"digest"`
	Name       string    `json:"name"`
	UID        types.UID `json:"uid"`
	Generation int64     `json:"generation"`
}

// Time is a time that also reads the empty string, which is how Helm 3 writes none.
type Time struct{ time.Time }

// Now returns the current time.
func Now() Time { return Time{time.Now().Round(0)} }

// UnmarshalJSON implements json.Unmarshaler.
func (t *Time) UnmarshalJSON(data []byte) error {
	if string(data) == `""` {
		*t = Time{}
		return nil
	}
	return t.Time.UnmarshalJSON(data)
}

// JSON returns the record in Helm's JSON form.
func (r *Record) JSON() ([]byte, error) { return json.Marshal(r, jsonOptions()) }

// Succeeded reports whether the revision was deployed and has not been uninstalled. Helm also marks failed and
// pending revisions as superseded, and only their description shows that they did not succeed.
func (r *Record) Succeeded() bool {
	if r.Info.Status != Superseded {
		return r.Info.Status == Deployed
	}
	text := r.Info.Description
	return r.Info.Deleted.IsZero() && !strings.Contains(text, `"`+r.Name+`" failed`) &&
		text != "Initial install underway" && text != "Preparing upgrade"
}

// The values of Record.ApplyMethod.
const (
	ClientSide = "csa"
	ServerSide = "ssa"
)

// IsServerSide reports whether the revision was written by server-side apply.
func (r *Record) IsServerSide() bool { return r.ApplyMethod == ServerSide }
