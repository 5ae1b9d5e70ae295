package redact_test

import (
	"fmt"

	"example.com/kubectl-release/pkg/redact"
)

func Example() {
	var secrets redact.Redactor
	secrets.AddObject(map[string]any{
		"apiVersion": "v1", "kind": "Secret",
		"stringData": map[string]any{"username": "admin", "password": "s3cret&more"},
	})
	fmt.Println(secrets.Text("login as admin failed: /login?as=admin&with=s3cret%26more"))
	// Output: login as admin failed: /login?as=admin&with=***
}
