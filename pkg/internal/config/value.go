package config

import (
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/yamldoc"
)

// valueType is the type of a field, or of what it points to.
func valueType(field reflect.Value) reflect.Type {
	if field.Kind() == reflect.Pointer {
		return field.Type().Elem()
	}
	return field.Type()
}

// SetText sets a field from the texts of a flag or variable. A list takes all, split at commas; others take the last.
func SetText(field reflect.Value, texts ...string) error {
	text := texts[len(texts)-1]
	value := reflect.New(valueType(field))
	var err error
	switch target := value.Interface().(type) {
	case *string:
		*target = text
	case *[]string:
		*target = splitList(strings.Join(texts, ","))
	case *bool:
		*target, err = strconv.ParseBool(strings.ToLower(text))
	case *uint32:
		var n uint64
		n, err = strconv.ParseUint(text, 10, 32)
		*target = uint32(n)
	case *int64:
		*target, err = strconv.ParseInt(text, 10, 64)
	case *float64:
		*target, err = strconv.ParseFloat(text, 64)
	case *metav1.Duration:
		target.Duration, err = time.ParseDuration(text)
	default:
		return fmt.Errorf("a %s cannot be set from text", field.Type())
	}
	if err != nil {
		return fmt.Errorf("want %s, found %q", yamldoc.DescribeType(valueType(field)), text)
	}
	if field.Kind() != reflect.Pointer {
		value = value.Elem()
	}
	field.Set(value)
	return nil
}

// ParseLevel reads a log level: one of slog's names, or a plain number.
func ParseLevel(text string) (slog.Level, error) {
	if number, err := strconv.Atoi(text); err == nil {
		return slog.Level(number), nil
	}
	var level slog.Level
	if err := level.UnmarshalText([]byte(text)); err != nil {
		return 0, errors.New("use DEBUG, INFO, WARN, ERROR or a number")
	}
	return level, nil
}

// TextsOf returns a field's value as text, or the items of a list. A nil pointer has none.
func TextsOf(field reflect.Value) []string {
	if field.Kind() == reflect.Pointer && field.IsNil() {
		return nil
	}
	switch value := reflect.Indirect(field).Interface().(type) {
	case []string:
		return value
	case metav1.Duration:
		return []string{value.Duration.String()}
	default:
		return []string{fmt.Sprint(value)}
	}
}

// splitList splits at commas, and drops blanks and empty items.
func splitList(text string) []string {
	var items []string
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

// FieldsOf returns the options' fields by JSON name.
func FieldsOf[T v1alpha1.KwokctlOptions | v1alpha1.KwokOptions](o *T) map[string]reflect.Value {
	return yamldoc.Fields(reflect.ValueOf(o).Elem())
}

// IsEmpty reports whether a field is an empty string or an empty list, which mean the default.
func IsEmpty(field reflect.Value) bool {
	return (field.Kind() == reflect.String || field.Kind() == reflect.Slice) && field.Len() == 0
}
