// Command dist is what `make dist` runs, in the top folder of the checkout.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"strings"

	"example.com/kubectl-release/tools/dist"
)

func main() {
	opts := dist.Options{Root: ".", Out: "dist"}
	flag.StringVar(&opts.Version, "version", "", "version, like v1.2.3 (default: the one in plugins.yaml)")
	flag.StringVar(&opts.URL, "url", "", "address of the folder in which the archives will be published")
	platforms := flag.String("platforms", "", "platforms, like linux/amd64, with commas or spaces between (default: all in plugins.yaml)")
	flag.Parse()
	opts.Platforms = strings.Fields(strings.ReplaceAll(*platforms, ",", " "))
	opts.Compile = func(ctx context.Context, root, platform, version string) ([]byte, error) {
		fmt.Fprintln(os.Stderr, "Building", version, "for", platform)
		return dist.Compile(ctx, root, platform, version)
	}
	manifest, err := dist.Build(context.Background(), opts)
	if err != nil {
		fmt.Fprintln(os.Stderr, "Error:", err)
		os.Exit(1)
	}
	fmt.Println("Wrote", manifest)
	if opts.URL == "" {
		fmt.Println("It names no download address, so install it with krew's --archive. To publish it, set DOWNLOAD_URL.")
	}
}
