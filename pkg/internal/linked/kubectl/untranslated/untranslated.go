// Package untranslated spares every command but kubectl the loading of kubectl's translations,
// which its packages ask for as they initialise, and which is a fifth of the program's start.
//
// Go initialises packages in the order of their paths, once their imports are done. This one
// therefore precedes kubectl's for as long as it imports nothing else that is late.
package untranslated

import (
	"os"
	"path/filepath"
	"slices"

	"k8s.io/kubectl/pkg/util/i18n"
)

//nolint:gochecknoinits // Nothing else runs before kubectl's variables are set.
func init() {
	if !slices.ContainsFunc(os.Args, func(arg string) bool { return filepath.Base(arg) == "kubectl" }) {
		_ = i18n.SetLoadTranslationsFunc(func() error { return nil }) // If they are loaded, only time is lost.
	}
}
