// Package dump writes a cluster's objects and events to files that may be
// published, and takes the cluster's secrets out of any other text.
package dump

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/url"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/pager"

	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
)

const (
	// Redacted stands in place of a secret.
	Redacted = "REDACTED"
	// shortestSecret keeps values such as "true" and "5432" from wiping out unrelated text.
	shortestSecret = 6
)

var (
	privateKey = regexp.MustCompile(`-----BEGIN [A-Z ]*PRIVATE KEY-----(?s:.*?-----END [A-Z ]*PRIVATE KEY-----|[\w+/=\s]*)`)
	encodedPEM = regexp.MustCompile(`LS0tLS1CRUdJTi[A-Za-z0-9+/]+=*`)
	token      = regexp.MustCompile(`eyJ[\w-]+\.eyJ[\w-]+\.[\w-]+`)
	// From verbosity 8 on, client-go logs what it sends and receives, also as a hex dump.
	loggedBody = regexp.MustCompile(`("Re(?:quest|sponse) Body"|Re(?:quest|sponse) Body:).*(?:\n(?:\t| >|[0-9a-f]{8}  ).*)*`)
)

// Mask takes secrets out of text.
type Mask struct {
	// forms are the secrets in every encoding, the longest first.
	forms []string
	all   *strings.Replacer
	// private replaces the forms that are in no identifier. partial are those that are only part of one.
	private *strings.Replacer
	partial []string
	spares  bool
}

// NewMask hides the given values, as they are and as they are commonly encoded, and all private keys and tokens.
func NewMask(values []string) Mask {
	var forms []string
	for _, value := range values {
		trimmed := strings.TrimSpace(value)
		if len(trimmed) < shortestSecret {
			continue
		}
		asJSON, _ := json.Marshal(trimmed) // Any string can be marshalled.
		asGo := strconv.Quote(trimmed)
		forms = append(forms, trimmed, base64.StdEncoding.EncodeToString([]byte(value)),
			base64.StdEncoding.EncodeToString([]byte(trimmed)), url.QueryEscape(trimmed), string(asJSON[1:len(asJSON)-1]), asGo[1:len(asGo)-1])
		// A verdict has the cluster's messages in this form.
		if oneLine := ui.Printable(trimmed); len(oneLine) >= shortestSecret {
			forms = append(forms, oneLine)
		}
	}
	// The first match wins, and one value may begin with another.
	slices.SortFunc(forms, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	return maskOf(slices.Compact(forms))
}

func maskOf(forms []string) Mask {
	all := replacerOf(forms)
	return Mask{forms: forms, all: all, private: all}
}

func replacerOf(forms []string) *strings.Replacer {
	var pairs []string
	for _, form := range forms {
		pairs = append(pairs, form, Redacted)
	}
	return strings.NewReplacer(pairs...)
}

// within returns a mask for one text, which is quick to derive others from.
func (m Mask) within(text string) Mask {
	return maskOf(slices.DeleteFunc(slices.Clone(m.forms), func(form string) bool { return !strings.Contains(text, form) }))
}

// Sparing returns a mask whose Text leaves the given names, labels and images whole.
// They are published anyway, and a Secret often repeats one, as in username=postgres.
func (m Mask) Sparing(identifiers []string) Mask {
	all := strings.Join(identifiers, "\n")
	var private []string
	m.partial, m.spares = nil, true
	for _, form := range m.forms {
		switch {
		case !identifierSyntax.MatchString(form) || !strings.Contains(all, form):
			private = append(private, form)
		case standingAlone(all, form, 0) < 0:
			m.partial = append(m.partial, form)
		}
	}
	m.private = replacerOf(private)
	return m
}

// Text returns a message or a log without secrets.
func (m Mask) Text(text string) string {
	if len(text) < shortestSecret {
		return text
	}
	text = m.private.Replace(withoutCredentials(text))
	for _, form := range m.partial {
		var masked strings.Builder
		copied := 0
		for at := standingAlone(text, form, 0); at >= 0; at = standingAlone(text, form, copied) {
			masked.WriteString(text[copied:at] + Redacted)
			copied = at + len(form)
		}
		text = masked.String() + text[copied:]
	}
	return text
}

// data is Text for what is passed to a program, such as a variable's value. It spares nothing.
func (m Mask) data(text string) string {
	if len(text) < shortestSecret {
		return text
	}
	return m.all.Replace(withoutCredentials(text))
}

func withoutCredentials(text string) string {
	if strings.Contains(text, "PRIVATE KEY") {
		text = privateKey.ReplaceAllString(text, Redacted)
	}
	if strings.Contains(text, "LS0tLS1CRUdJTi") {
		text = encodedPEM.ReplaceAllStringFunc(text, func(encoded string) string {
			// What was decoded before an error is enough to tell.
			if decoded, _ := base64.StdEncoding.DecodeString(encoded); strings.Contains(string(decoded), "PRIVATE KEY") {
				return Redacted
			}
			return encoded
		})
	}
	if strings.Contains(text, ".eyJ") {
		text = token.ReplaceAllString(text, Redacted)
	}
	return text
}

// Fields masks, in place, the prose in a structure: the fields that proseFields names. The others are names and
// numbers. Unlike masking what is rendered from it, that finds what a page would cut short, and breaks no syntax.
func Fields[T any](mask Mask, structure *T) { mask.fields(reflect.ValueOf(structure), false) }

var proseFields = []string{"Message", "Summary", "Notes", "Causes"}

func (m Mask) fields(value reflect.Value, prose bool) {
	switch value.Kind() {
	case reflect.String:
		if prose && value.CanSet() {
			value.SetString(m.Text(value.String()))
		}
	case reflect.Pointer:
		m.fields(value.Elem(), prose)
	case reflect.Slice:
		for index := range value.Len() {
			m.fields(value.Index(index), prose)
		}
	case reflect.Struct:
		for index := range value.NumField() {
			if field := value.Field(index); field.CanSet() {
				m.fields(field, slices.Contains(proseFields, value.Type().Field(index).Name))
			}
		}
	}
}

// Log is Text for a component's log.
func (m Mask) Log(text string) string {
	if strings.Contains(text, " Body") {
		text = loggedBody.ReplaceAllString(text, "$1 "+Redacted)
	}
	return m.Text(text)
}

// SecretValues returns the values of all Secrets.
func SecretValues(ctx context.Context, client kubernetes.Interface) ([]string, error) {
	var values []string
	err := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return client.CoreV1().Secrets("").List(ctx, options)
	}).EachListItem(ctx, metav1.ListOptions{}, func(object runtime.Object) error {
		values = append(values, ValuesOf(object.(*corev1.Secret))...)
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("list Secrets: %w", err)
	}
	return values, nil
}

// ValuesOf returns the values of a Secret that other objects may hold copies of.
func ValuesOf(secret *corev1.Secret) []string {
	// These are Helm's compressed records, of up to a megabyte each.
	if secret.Type == "helm.sh/release.v1" {
		return nil
	}
	var values []string
	for key, value := range secret.Data {
		// A token's Secret repeats the name of its namespace and the cluster's public certificate.
		if secret.Type != corev1.SecretTypeServiceAccountToken || key != corev1.ServiceAccountNamespaceKey && key != corev1.ServiceAccountRootCAKey {
			values = append(values, string(value))
		}
	}
	return values
}
