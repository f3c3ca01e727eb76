// Package dump writes a cluster's objects and events to files that are safe to
// publish, and redacts the cluster's secrets in any other text.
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
	"k8s.io/client-go/kubernetes"

	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
	"github.com/kwokctl/kwokctl/pkg/internal/kube/resources"
)

const (
	// Redacted replaces a secret.
	Redacted = "REDACTED"
	// minSecretLength keeps values such as "true" and "5432" from wiping out unrelated text.
	minSecretLength = 6
)

var (
	privateKey = regexp.MustCompile(`-----BEGIN [A-Z ]*PRIVATE KEY-----(?s:.*?-----END [A-Z ]*PRIVATE KEY-----|[\w+/=\s]*)`)
	encodedPEM = regexp.MustCompile(`LS0tLS1CRUdJTi[A-Za-z0-9+/]+=*`)
	token      = regexp.MustCompile(`eyJ[\w-]+\.eyJ[\w-]+\.[\w-]+`)
	// From verbosity 8 on, client-go logs what it sends and receives, also as a hex dump.
	loggedBody = regexp.MustCompile(`("Re(?:quest|sponse) Body"|Re(?:quest|sponse) Body:).*(?:\n(?:\t| >|[0-9a-f]{8}  ).*)*`)
)

// Mask redacts secrets in text.
type Mask struct {
	// encodings are the secrets in every encoding, the longest first.
	encodings []string
	all       *strings.Replacer
	// private replaces the encodings that occur in no identifier. partial are those that occur only inside a longer one.
	private       *strings.Replacer
	partial       []string
	hasExceptions bool
}

// NewMask hides the given values, as they are and as they are commonly encoded, and all private keys and tokens.
func NewMask(values []string) Mask {
	var encodings []string
	for _, value := range values {
		trimmed := strings.TrimSpace(value)
		if len(trimmed) < minSecretLength {
			continue
		}
		asJSON, _ := json.Marshal(trimmed) // Any string can be marshalled.
		asGo := strconv.Quote(trimmed)
		encodings = append(encodings, trimmed, base64.StdEncoding.EncodeToString([]byte(value)),
			base64.StdEncoding.EncodeToString([]byte(trimmed)), url.QueryEscape(trimmed), string(asJSON[1:len(asJSON)-1]), asGo[1:len(asGo)-1])
		// Package readiness prints the cluster's messages in this form.
		if oneLine := ui.Printable(trimmed); len(oneLine) >= minSecretLength {
			encodings = append(encodings, oneLine)
		}
	}
	// The first match wins, and one value may begin with another.
	slices.SortFunc(encodings, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	return maskOf(slices.Compact(encodings))
}

func maskOf(encodings []string) Mask {
	all := replacerOf(encodings)
	return Mask{encodings: encodings, all: all, private: all}
}

func replacerOf(encodings []string) *strings.Replacer {
	var pairs []string
	for _, encoded := range encodings {
		pairs = append(pairs, encoded, Redacted)
	}
	return strings.NewReplacer(pairs...)
}

// within returns a smaller mask with only the secrets that occur in text.
func (m Mask) within(text string) Mask {
	return maskOf(slices.DeleteFunc(slices.Clone(m.encodings), func(encoded string) bool { return !strings.Contains(text, encoded) }))
}

// Except returns a mask whose Text keeps the given names, labels and images. They are
// published anyway, and a Secret often repeats one, as in username=postgres.
func (m Mask) Except(identifiers []string) Mask {
	all := strings.Join(identifiers, "\n")
	var private []string
	m.partial, m.hasExceptions = nil, true
	for _, encoded := range m.encodings {
		switch {
		case !identifierSyntax.MatchString(encoded) || !strings.Contains(all, encoded):
			private = append(private, encoded)
		case indexWholeName(all, encoded, 0) < 0:
			m.partial = append(m.partial, encoded)
		}
	}
	m.private = replacerOf(private)
	return m
}

// Text returns a message or a log without secrets.
func (m Mask) Text(text string) string {
	if len(text) < minSecretLength {
		return text
	}
	text = m.private.Replace(withoutCredentials(text))
	for _, encoded := range m.partial {
		var masked strings.Builder
		copied := 0
		for at := indexWholeName(text, encoded, 0); at >= 0; at = indexWholeName(text, encoded, copied) {
			masked.WriteString(text[copied:at] + Redacted)
			copied = at + len(encoded)
		}
		text = masked.String() + text[copied:]
	}
	return text
}

// data is Text for what is passed to a program, such as an environment variable's value. It makes no exceptions for names.
func (m Mask) data(text string) string {
	if len(text) < minSecretLength {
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

// Fields masks, in place, the fields of a struct that proseFields names. The others are names and numbers. Masking
// before rendering also finds secrets that the page would truncate, and cannot break its syntax.
func Fields[T any](mask Mask, structure *T) { mask.fields(reflect.ValueOf(structure), false) }

var proseFields = []string{"Message", "Summary", "Notes", "Causes"}

func (m Mask) fields(value reflect.Value, isProse bool) {
	switch value.Kind() {
	case reflect.String:
		if isProse && value.CanSet() {
			value.SetString(m.Text(value.String()))
		}
	case reflect.Pointer:
		m.fields(value.Elem(), isProse)
	case reflect.Slice:
		for index := range value.Len() {
			m.fields(value.Index(index), isProse)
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
	err := resources.Each(ctx, client.CoreV1().Secrets("").List, metav1.ListOptions{}, func(secret *corev1.Secret) error {
		values = append(values, ValuesOf(secret)...)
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
