package chart

import (
	"slices"
	"strings"
)

// Helm's words in hook annotations.
const (
	HookAnnotation = "helm.sh/hook"
	// TestHook is the one event that PreHook and PostHook do not name.
	TestHook = "test"

	// The policies for deleting a hook's object. The last two also choose when its logs are shown.
	BeforeHookCreation = "before-hook-creation"
	HookSucceeded      = "hook-succeeded"
	HookFailed         = "hook-failed"
)

// PreHook returns the event before an install, an upgrade, a rollback or a delete.
func PreHook(operation string) string { return "pre-" + operation }

// PostHook returns the event after an install, an upgrade, a rollback or a delete.
func PostHook(operation string) string { return "post-" + operation }

// IsPreHook reports whether event comes before its operation.
func IsPreHook(event string) bool { return strings.HasPrefix(event, PreHook("")) }

// RunsPods distinguishes the kinds of hook that run a program from those that are done once they are created.
func RunsPods(kind string) bool { return kind == "Job" || kind == "Pod" }

func isHookEvent(event string) bool {
	return event == TestHook || slices.ContainsFunc([]string{"install", "upgrade", "rollback", "delete"}, func(operation string) bool {
		return event == PreHook(operation) || event == PostHook(operation)
	})
}
