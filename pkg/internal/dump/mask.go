// Package dump writes a cluster's objects and events to files that may be
// published, and takes the cluster's secrets out of any other text.
package dump

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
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

	"github.com/kwokctl/kwokctl/pkg/internal/ui"
)

const (
	// Redacted stands in place of a secret.
	Redacted = "REDACTED"
	// shortestSecret keeps values such as "true" and "5432" from wiping out unrelated text.
	shortestSecret = 8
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
	known *strings.Replacer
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
			string(asJSON[1:len(asJSON)-1]), asGo[1:len(asGo)-1])
		// A verdict has the cluster's messages in this form.
		if oneLine := ui.Printable(trimmed); len(oneLine) >= shortestSecret {
			forms = append(forms, oneLine)
		}
	}
	// The first match wins, and one value may begin with another.
	slices.SortFunc(forms, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	var pairs []string
	for _, form := range slices.Compact(forms) {
		pairs = append(pairs, form, Redacted)
	}
	return Mask{known: strings.NewReplacer(pairs...)}
}

// Text returns text without secrets.
func (m Mask) Text(text string) string {
	if len(text) < shortestSecret {
		return text
	}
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
	return m.known.Replace(text)
}

// Fields masks, in place, the text in the exported fields and lists of a structure. Unlike
// masking what is rendered from it, that finds what a page would cut short, and breaks no syntax.
func Fields[T any](mask Mask, structure *T) { mask.fields(reflect.ValueOf(structure)) }

func (m Mask) fields(value reflect.Value) {
	switch value.Kind() {
	case reflect.String:
		if value.CanSet() {
			value.SetString(m.Text(value.String()))
		}
	case reflect.Pointer:
		m.fields(value.Elem())
	case reflect.Slice:
		for index := range value.Len() {
			m.fields(value.Index(index))
		}
	case reflect.Struct:
		for index := range value.NumField() {
			if field := value.Field(index); field.CanSet() {
				m.fields(field)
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
		secret := object.(*corev1.Secret)
		for key, value := range secret.Data {
			// A token's Secret repeats the name of its namespace.
			if secret.Type != corev1.SecretTypeServiceAccountToken || key != corev1.ServiceAccountNamespaceKey {
				values = append(values, string(value))
			}
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("list Secrets: %w", err)
	}
	return values, nil
}
