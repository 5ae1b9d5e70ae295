// Command tool prints the path of each named program, and installs it first if need be.
package main

import (
	"context"
	"fmt"
	"os"

	"example.com/kubectl-release/test/sandbox/tools"
)

func main() {
	for _, name := range os.Args[1:] {
		path, err := tools.Path(context.Background(), name)
		if err != nil {
			fmt.Fprintln(os.Stderr, "Error:", err)
			os.Exit(1)
		}
		fmt.Println(path)
	}
}
