package kubeconfig

import (
	"encoding/json"

	"k8s.io/apimachinery/pkg/runtime"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// extensionName is the key of the extension in the contexts that Add writes.
const extensionName = "kwokctl.dev"

// undoInfo is what Remove needs to undo Add.
type undoInfo struct {
	// CAFile identifies the cluster even after its certificates were inlined.
	CAFile string `json:"caFile"`
	// PreviousContext is the current-context value that Add replaced.
	PreviousContext string `json:"previousContext,omitempty"`
	// CreatedFile is set on each of our contexts in a file that Add created, so
	// that removing the last one also deletes the file.
	CreatedFile bool `json:"createdFile,omitempty"`
}

// undoInfoOf returns the undoInfo of a context that Add wrote. context may be nil.
func undoInfoOf(context *clientcmdapi.Context) (undoInfo, bool) {
	if context == nil {
		return undoInfo{}, false
	}
	var m undoInfo
	extension, ok := context.Extensions[extensionName].(*runtime.Unknown)
	if !ok || json.Unmarshal(extension.Raw, &m) != nil {
		return undoInfo{}, false
	}
	return m, true
}

func (m undoInfo) storeIn(context *clientcmdapi.Context) {
	raw, _ := json.Marshal(m) // Strings and a bool always encode.
	if context.Extensions == nil {
		context.Extensions = map[string]runtime.Object{}
	}
	context.Extensions[extensionName] = &runtime.Unknown{Raw: raw, ContentType: runtime.ContentTypeJSON}
}

func (f *file) createdByUs() bool {
	for _, context := range f.config.Contexts {
		if m, _ := undoInfoOf(context); m.CreatedFile {
			return true
		}
	}
	return false
}

// relink removes a context from the chain of previous contexts: those whose
// PreviousContext it was get its predecessor instead. It returns the changed files.
func (l fileList) relink(name, predecessor string) []*file {
	var changed []*file
	for _, f := range l {
		for contextName, context := range f.config.Contexts {
			m, ok := undoInfoOf(context)
			if !ok || m.PreviousContext != name {
				continue
			}
			m.PreviousContext = predecessor
			if predecessor == contextName {
				m.PreviousContext = ""
			}
			m.storeIn(context)
			changed = append(changed, f)
		}
	}
	return changed
}
