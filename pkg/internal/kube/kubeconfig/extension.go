package kubeconfig

import (
	"encoding/json"

	"k8s.io/apimachinery/pkg/runtime"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// extensionName is the extension of our contexts that holds their memory.
const extensionName = "kwokctl.dev"

// memory is what Remove needs to undo Add.
type memory struct {
	// CAFile identifies the cluster even after its certificates were inlined.
	CAFile string `json:"caFile"`
	// PreviousContext is the current-context value that Add replaced.
	PreviousContext string `json:"previousContext,omitempty"`
	// CreatedFile is set on each of our contexts in a file that Add created, so
	// that the last one to go can take the file with it.
	CreatedFile bool `json:"createdFile,omitempty"`
}

// memoryOf returns the memory of a context that Add wrote. context may be nil.
func memoryOf(context *clientcmdapi.Context) (memory, bool) {
	if context == nil {
		return memory{}, false
	}
	var m memory
	extension, ok := context.Extensions[extensionName].(*runtime.Unknown)
	if !ok || json.Unmarshal(extension.Raw, &m) != nil {
		return memory{}, false
	}
	return m, true
}

func (m memory) storeIn(context *clientcmdapi.Context) {
	raw, _ := json.Marshal(m) // Strings and a bool always encode.
	if context.Extensions == nil {
		context.Extensions = map[string]runtime.Object{}
	}
	context.Extensions[extensionName] = &runtime.Unknown{Raw: raw, ContentType: runtime.ContentTypeJSON}
}

func (f *file) createdByUs() bool {
	for _, context := range f.config.Contexts {
		if m, _ := memoryOf(context); m.CreatedFile {
			return true
		}
	}
	return false
}

// relink takes a context out of the chain of previous contexts: those that would
// go back to it go back to its own predecessor. It returns the changed files.
func (l fileList) relink(name, predecessor string) []*file {
	var changed []*file
	for _, f := range l {
		for contextName, context := range f.config.Contexts {
			m, ok := memoryOf(context)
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
