package tools

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Debian returns a folder that holds the files of the packages and of all that they depend on. They come from
// this machine's apt sources and are only unpacked, so this needs no root and installs nothing.
func Debian(ctx context.Context, packages ...string) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	sum := sha256.Sum256([]byte(strings.Join(packages, " ")))
	dir := filepath.Join(cache, "kubectl-release-tools", "debian", fmt.Sprintf("%x", sum[:6]))
	return dir, installOnce(dir, func() error { return unpackDebian(ctx, dir, packages) })
}

func unpackDebian(ctx context.Context, dir string, packages []string) error {
	fmt.Fprintf(os.Stderr, "Unpacking Debian's %s into %s\n", strings.Join(packages, ", "), dir)
	work := filepath.Join(dir, "apt")
	defer os.RemoveAll(work) //nolint:errcheck // only downloads are left behind
	for _, folder := range []string{"lists/partial", "archives/partial"} {
		if err := os.MkdirAll(filepath.Join(work, folder), 0o755); err != nil {
			return err
		}
	}
	// With an empty status, apt takes no package for installed. The machine's hooks would clean its own cache.
	config := fmt.Sprintf(`Dir::State %[1]q; Dir::State::status "/dev/null"; Dir::Cache %[1]q; Dir::Log %[1]q; Debug::NoLocking "true";
#clear APT::Update::Pre-Invoke; #clear APT::Update::Post-Invoke; #clear APT::Update::Post-Invoke-Success;
`, work)
	configFile := filepath.Join(work, "apt.conf")
	if err := os.WriteFile(configFile, []byte(config), 0o644); err != nil {
		return err
	}
	download := append([]string{"install", "--download-only", "--yes", "--no-install-recommends"}, packages...)
	for _, args := range [][]string{{"update"}, download} {
		out, err := exec.CommandContext(ctx, "apt-get", append([]string{"-qq", "-c", configFile}, args...)...).CombinedOutput()
		if err != nil {
			return fmt.Errorf("apt-get %s: %w\n%s", args[0], err, out)
		}
	}
	archives, err := filepath.Glob(filepath.Join(work, "archives", "*.deb"))
	if err != nil {
		return err
	}
	for _, archive := range archives {
		out, err := exec.CommandContext(ctx, "dpkg-deb", "--extract", archive, dir).CombinedOutput()
		if err != nil {
			return fmt.Errorf("unpack %s: %w\n%s", filepath.Base(archive), err, out)
		}
	}
	return nil
}

// FromConda says whether programs come from conda-forge, where Kubernetes is older than in the Go modules.
func FromConda() (bool, error) {
	way, err := chosenWay()
	return way == "conda", err
}
