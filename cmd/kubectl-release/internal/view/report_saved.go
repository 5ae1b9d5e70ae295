package view

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	kjson "k8s.io/apimachinery/pkg/util/json"

	"example.com/kubectl-release/internal/textenc"
	"example.com/kubectl-release/pkg/release"
)

const (
	savedPlanKind   = "kubectl-release/plan"
	savedPlanFormat = 1
)

// savedFile is the file that diff --out writes.
type savedFile struct {
	Kind        string               `json:"kind"`
	Format      int                  `json:"format"`
	Plan        json.RawMessage      `json:"plan"`
	Fingerprint *release.Fingerprint `json:"fingerprint"`
}

// savedReport is a Report with every entry, so that it can be filtered and printed later.
type savedReport struct {
	Report
	Title string `json:"title"`
	// Objects and HookChanges take the place of the Report's.
	Objects     []savedObject `json:"objects"`
	HookChanges []savedObject `json:"hookChanges,omitempty"`
}

type savedObject struct {
	objectReport
	OnlyLastApplied bool     `json:"onlyLastApplied,omitempty"`
	Diff            []string `json:"diff,omitempty"` // unified
}

// SavePlan returns the file for a plan that has a Fingerprint. Secrets are always masked in it, and so are hashes.
func SavePlan(p *release.Plan, contextLines int) ([]byte, error) {
	whole := wholeReport(p, ReportOptions{})
	key, checksums := p.Fingerprint.Confidential()
	hashes := newHashMasker(key, checksums)
	for _, o := range slices.Concat(whole.Objects, whole.HookChanges) {
		hashes.learnFrom(o)
	}
	saved := savedReport{Report: *whole.filtered(ReportOptions{}), Title: whole.Title, Objects: []savedObject{}}
	for _, o := range whole.Objects {
		saved.Objects = append(saved.Objects, saveObject(o, contextLines))
	}
	for _, o := range whole.HookChanges {
		saved.HookChanges = append(saved.HookChanges, saveObject(o, contextLines))
	}
	report, err := json.Marshal(saved)
	if err != nil {
		return nil, err
	}
	file := savedFile{Kind: savedPlanKind, Format: savedPlanFormat, Plan: hashes.maskJSON(report)}
	shown, err := checksumOf(file.Plan)
	if err != nil {
		return nil, err
	}
	file.Fingerprint = p.Fingerprint.Sealed(shown, hashes.mask)
	text, err := readableJSON(file)
	return escapeControls(text), err
}

func readableJSON(value any) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return text.Bytes(), err
}

func saveObject(o objectReport, contextLines int) savedObject {
	saved := savedObject{objectReport: o.withoutSchemas(), OnlyLastApplied: o.onlyLastApplied}
	if o.versions != nil {
		before, after := o.versions()
		saved.Diff = o.unified(before, after, contextLines)
	}
	return saved
}

// checksumOf is the same however the JSON is laid out.
func checksumOf(data []byte) (string, error) {
	var value any
	if err := json.Unmarshal(data, &value); err != nil {
		return "", err
	}
	canonical, err := json.Marshal(value)
	sum := sha256.Sum256(canonical)
	return hex.EncodeToString(sum[:]), err
}

// SavedPlan is a file that SavePlan has written.
type SavedPlan struct {
	Fingerprint *release.Fingerprint
	whole       *Report
}

// ReadSavedPlan refuses a file whose plan is not the one that its fingerprint was made for.
func ReadSavedPlan(data []byte) (*SavedPlan, error) {
	data = textenc.UTF8(data)
	var file savedFile
	err := json.Unmarshal(data, &file)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		line := 1 + bytes.Count(data[:min(int(syntax.Offset), len(data))], []byte("\n"))
		return nil, fmt.Errorf("line %d is not valid JSON: %w", line, err)
	}
	switch {
	case file.Kind != savedPlanKind:
		return nil, errors.New("it is not a saved plan")
	case file.Format > savedPlanFormat:
		return nil, fmt.Errorf("it has format %d, which needs a newer kubectl release", file.Format)
	case err != nil:
		return nil, fmt.Errorf("it has been edited: %w", err)
	case file.Format != savedPlanFormat || file.Fingerprint == nil:
		return nil, errors.New("it has been edited: its format or its fingerprint is missing")
	}
	var saved savedReport
	shown, err := checksumOf(file.Plan)
	if err != nil || shown != file.Fingerprint.Shown || kjson.Unmarshal(file.Plan, &saved) != nil {
		return nil, errors.New("it has been edited: the plan does not match its checksum")
	}
	whole := saved.Report
	whole.Title, whole.Objects, whole.HookChanges = saved.Title, saved.restore(saved.Objects), saved.restore(saved.HookChanges)
	return &SavedPlan{Fingerprint: file.Fingerprint, whole: &whole}, nil
}

func (r savedReport) restore(saved []savedObject) []objectReport {
	objects := make([]objectReport, len(saved))
	for i, o := range saved {
		objects[i] = o.objectReport
		objects[i].namespaceSuffix, objects[i].onlyLastApplied, objects[i].savedDiff = namespaceSuffix(o.Ref, r.Namespace), o.OnlyLastApplied, o.Diff
	}
	return objects
}

// Report returns the part of the plan that opts selects.
func (s *SavedPlan) Report(opts ReportOptions) *Report { return s.whole.filtered(opts) }
