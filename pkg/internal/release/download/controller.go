package download

import (
	"context"
	"fmt"
	"regexp"
	"strings"
)

// Controller describes a program that is to run as kwok-controller.
type Controller struct {
	// Version is empty if it is unknown.
	Version string
	// StagesOnly is true of kubernetes-sigs/kwok's program, which does only what Stages say, and false of ours.
	StagesOnly bool
}

// IdentifyController reads the program's help, which also works for a fork and through a wrapper script.
// loader is the command to start the program through, if it needs one.
func IdentifyController(ctx context.Context, path string, loader ...string) (Controller, error) {
	if err := checkExecutable(path); err != nil {
		return Controller{}, err
	}
	help, err := query(ctx, path, loader, []string{"--help"}, nil)
	if err != nil {
		return Controller{}, fmt.Errorf("%s: %w", path, err)
	}
	if !strings.Contains(help, "--manage-all-nodes") {
		return Controller{}, fmt.Errorf("%s is not the program kwok, as its --help lists no --manage-all-nodes; name kwok, or leave the option out to use the built-in simulator", path)
	}
	controller := Controller{StagesOnly: !strings.Contains(help, "--follow-commands")}
	output, err := query(ctx, path, loader, []string{"--version"}, nil)
	if match := regexp.MustCompile(`version (v\d\S*)`).FindStringSubmatch(output); match != nil {
		controller.Version = match[1]
	}
	return controller, err
}
