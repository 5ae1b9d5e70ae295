package cli

import (
	"os"
	"strings"
)

// ciJob returns the address of the CI job that the environment names, or "".
func ciJob() string {
	for _, pattern := range []string{
		"$KUBECTL_RELEASE_JOB",
		"$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID",
		"$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID",
		"$CI_JOB_URL", // GitLab
		"$BUILD_URL",  // Jenkins
		"$CIRCLE_BUILD_URL", "$BUILDKITE_BUILD_URL", "$TRAVIS_JOB_WEB_URL", "$DRONE_BUILD_LINK",
		"${SYSTEM_COLLECTIONURI}$SYSTEM_TEAMPROJECTID/_build/results?buildId=$BUILD_BUILDID", // Azure Pipelines
		"$BITBUCKET_GIT_HTTP_ORIGIN/pipelines/results/$BITBUCKET_BUILD_NUMBER",
	} {
		complete := true
		job := os.Expand(pattern, func(name string) string {
			value := strings.TrimSpace(os.Getenv(name))
			complete = complete && value != ""
			return value
		})
		if complete {
			return job
		}
	}
	return ""
}
