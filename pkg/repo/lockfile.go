package repo

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"sigs.k8s.io/yaml"

	"example.com/kubectl-release/internal/atomicfile"
	"example.com/kubectl-release/pkg/chart"
)

func lockFileName(m *chart.Metadata) string {
	if m.APIVersion == "v1" {
		return "requirements.lock"
	}
	return "Chart.lock"
}

// withAddresses copies dependencies, with each repository that is given as @name or alias:name replaced by its
// address. That is the form that a lock's digest covers.
func withAddresses(dependencies []*chart.Dependency, known repositories) ([]*chart.Dependency, error) {
	resolved := make([]*chart.Dependency, len(dependencies))
	for i, d := range dependencies {
		if d == nil {
			return nil, fmt.Errorf("dependency %d is empty", i+1)
		}
		resolved[i] = new(*d)
		for _, prefix := range []string{"@", "alias:"} {
			if name, ok := strings.CutPrefix(d.Repository, prefix); ok {
				r, err := known.named(name)
				if err != nil {
					return nil, fmt.Errorf("dependency %s: %w", d.Name, err)
				}
				resolved[i].Repository = r.URL
			}
		}
	}
	return resolved, nil
}

func jsonDigest(value any) string {
	data, _ := json.Marshal(value) // dependencies come from YAML by way of JSON
	return "sha256:" + sha256Hex(data)
}

func lockDigest(declared, locked []*chart.Dependency) string {
	return jsonDigest([2][]*chart.Dependency{declared, locked})
}

// lockMatches says whether the lock was made for these declarations. Helm 2's digest covers them alone.
func lockMatches(m *chart.Metadata, declared []*chart.Dependency, lock *chart.Lock) bool {
	return lock.Digest == lockDigest(declared, lock.Dependencies) ||
		m.APIVersion == "v1" && lock.Digest == jsonDigest(map[string]any{"dependencies": m.Dependencies})
}

// writeLock leaves a lock that says the same alone, so that its time changes only with its content.
func writeLock(dir string, m *chart.Metadata, old *chart.Lock, declared, locked []*chart.Dependency) error {
	lock := chart.Lock{Generated: time.Now().UTC(), Digest: lockDigest(declared, locked), Dependencies: locked}
	if old != nil && old.Digest == lock.Digest && old.Digest == lockDigest(declared, old.Dependencies) {
		return nil
	}
	data, err := yaml.Marshal(lock)
	if err != nil {
		return err
	}
	return atomicfile.Write(filepath.Join(dir, lockFileName(m)), data, 0o644)
}
