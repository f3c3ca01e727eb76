package templates

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"text/template"
	"time"
	"unicode"

	"github.com/Masterminds/sprig/v3"
	"sigs.k8s.io/yaml"

	"github.com/kwokctl/kwokctl/pkg/internal/base/version"
)

var processStart = time.Now()

func commonFunctions() Functions {
	functions := sprig.TxtFuncMap()
	maps.Copy(functions, Functions{
		"print": fmt.Sprint, "printf": fmt.Sprintf, "println": fmt.Sprintln,
		"html": template.HTMLEscaper, "js": template.JSEscaper, "urlquery": template.URLQueryEscaper,
		"Quote": quote, "YAML": toYAML,
		"uniq": uniq, "mustUniq": uniq, "without": without, "mustWithout": without,
	})
	for name, function := range functions {
		functions[name] = bounded(name, function)
	}
	maps.Copy(functions, Functions{
		"Now":            func() string { return time.Now().Format(time.RFC3339Nano) },
		"StartTime":      func() string { return processStart.Format(time.RFC3339Nano) },
		"Version":        version.Kwokctl,
		"NodeConditions": nodeConditions,
	})
	return functions
}

func quote(value any) (string, error) {
	text, err := json.Marshal(value)
	if err == nil && text[0] != '"' {
		text, err = json.Marshal(string(text))
	}
	var quoted strings.Builder
	quoted.Grow(len(text))
	for _, r := range string(text) {
		// JSON leaves these as they are, and YAML refuses them or reads a line break.
		if unicode.IsControl(r) || r == 0xfffe || r == 0xffff {
			fmt.Fprintf(&quoted, `\u%04x`, r)
		} else {
			quoted.WriteRune(r)
		}
	}
	return quoted.String(), err
}

func toYAML(value any, levels ...int) (string, error) {
	text, err := yaml.Marshal(value)
	if err != nil || len(levels) == 0 || levels[0] <= 0 {
		return string(text), err
	}
	if levels[0] > maxBytes/(1+strings.Count(string(text), "\n")) {
		return "", errOutputLimit
	}
	return strings.ReplaceAll("\n"+string(text), "\n", "\n"+strings.Repeat("  ", levels[0])), nil
}

func nodeConditions() []any {
	condition := func(kind, status, reason, message string) any {
		return map[string]any{"type": kind, "status": status, "reason": reason, "message": message}
	}
	return []any{
		condition("Ready", "True", "KubeletReady", "kubelet is posting ready status"),
		condition("MemoryPressure", "False", "KubeletHasSufficientMemory", "kubelet has sufficient memory available"),
		condition("DiskPressure", "False", "KubeletHasNoDiskPressure", "kubelet has no disk pressure"),
		condition("PIDPressure", "False", "KubeletHasSufficientPID", "kubelet has sufficient PID available"),
		condition("NetworkUnavailable", "False", "RouteCreated", "RouteController created a route"),
	}
}
