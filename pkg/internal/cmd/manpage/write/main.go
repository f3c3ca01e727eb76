// Command write puts the manual pages of kwokctl and kwok into a directory, for release/build.
// With no arguments it prints the command reference, for .ci/generate.
package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/kwokctl/kwokctl/pkg/internal/cmd/kwok"
	"github.com/kwokctl/kwokctl/pkg/internal/cmd/kwokctl"
	"github.com/kwokctl/kwokctl/pkg/internal/cmd/manpage"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "Error:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) != 0 && len(args) != 2 {
		return errors.New("usage: write [DIRECTORY VERSION]")
	}
	// With no environment, the pages show the defaults and not the builder's settings.
	kwokctl, err := kwokctl.NewRoot(kwokctl.Dependencies{})
	if err != nil {
		return err
	}
	kwok := kwok.NewCommand(nil, func(string) string { return "" })
	if len(args) == 0 {
		_, err := fmt.Print(manpage.Reference(kwokctl, kwok))
		return err
	}
	dir, version := args[0], args[1]
	return errors.Join(manpage.Write(kwokctl, dir, version), manpage.Write(kwok, dir, version))
}
