// Command kwok simulates nodes and their pods in an existing cluster.
package main

import (
	"os"

	"github.com/kwokctl/kwokctl/pkg/kwok"
)

func main() { os.Exit(kwok.Run()) }
