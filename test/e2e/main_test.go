// Package e2e tests the built plugin on a real API server. Its tests share one sandbox, a namespace each.
package e2e

import (
	"testing"

	"example.com/kubectl-release/test/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }
