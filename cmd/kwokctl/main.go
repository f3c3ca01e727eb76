// Command kwokctl creates, starts and tears down simulated Kubernetes clusters.
package main

import (
	"os"

	"github.com/kwokctl/kwokctl/pkg/kwokctl"
)

func main() { os.Exit(kwokctl.Run()) }
