package plugin

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
)

// repositoryName returns the last part of a git address, or "" if that is not a valid folder name.
func repositoryName(url string) string {
	url = strings.TrimSuffix(strings.TrimRight(url, "/"), ".git")
	return strings.Trim(url[strings.LastIndexAny(url, `/\:`)+1:], ".")
}

func clone(ctx context.Context, url, version, dir string) error {
	if _, err := git(ctx, ".", "clone", "--quiet", "--recurse-submodules", "--", url, dir); err != nil || version == "" {
		return err
	}
	if strings.HasPrefix(version, "-") {
		return fmt.Errorf("%q is not a version", version)
	}
	_, err := git(ctx, dir, "checkout", "--quiet", "--recurse-submodules", version, "--")
	if err == nil {
		return nil
	}
	tags, err := git(ctx, dir, "tag")
	if err != nil {
		return err
	}
	tag := newestWithin(strings.Fields(tags), version)
	if tag == "" {
		return fmt.Errorf("the repository has no branch, commit or tag that matches %q", version)
	}
	_, err = git(ctx, dir, "checkout", "--quiet", "--recurse-submodules", "refs/tags/"+tag, "--")
	return err
}

// newestWithin returns the highest tag in a range of versions, or "".
func newestWithin(tags []string, versions string) string {
	within, err := semver.NewConstraint(versions)
	if err != nil {
		return ""
	}
	var matches []*semver.Version
	for _, tag := range tags {
		if version, err := semver.NewVersion(tag); err == nil && within.Check(version) {
			matches = append(matches, version)
		}
	}
	if len(matches) == 0 {
		return ""
	}
	return slices.MaxFunc(matches, (*semver.Version).Compare).Original()
}

func pull(ctx context.Context, dir string) error {
	branch, err := git(ctx, dir, "branch", "--show-current")
	if err != nil {
		return err
	}
	if branch == "" {
		return errors.New("it was installed at a fixed version\nUninstall it, and install it with another --version")
	}
	_, err = git(ctx, dir, "pull", "--quiet", "--ff-only", "--recurse-submodules")
	return err
}

func git(ctx context.Context, dir string, args ...string) (string, error) {
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	// Inside a git hook, these variables would make git work on the user's own repository.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return name == "GIT_DIR" || name == "GIT_WORK_TREE" || name == "GIT_INDEX_FILE"
	})
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("git %s: %w%s", args[0], err, strings.TrimRight("\n"+stderr.String(), "\n"))
	}
	return strings.TrimSpace(string(out)), nil
}
