// Command write puts the manual pages of kwokctl and kwok into a directory, for release/build.
package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/kwokctl/kwokctl/pkg/internal/cli"
	"github.com/kwokctl/kwokctl/pkg/internal/manpage"
	"github.com/kwokctl/kwokctl/pkg/internal/standalone"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "Error:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) != 2 {
		return errors.New("usage: write DIRECTORY VERSION")
	}
	dir, version := args[0], args[1]
	// With no environment, the pages show the defaults and not the builder's settings.
	kwokctl, err := cli.NewRoot(cli.Dependencies{})
	if err != nil {
		return err
	}
	kwok := standalone.NewCommand(nil, func(string) string { return "" })
	return errors.Join(manpage.Write(kwokctl, dir, version), manpage.Write(kwok, dir, version))
}
