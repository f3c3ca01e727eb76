package skew

import "testing"

func FuzzParseConstraint(f *testing.F) {
	for _, text := range []string{"", "1.33", "v1.33.4-eks-1a2b3c", "v1.38.0-rc.0", ">=1.31 <1.34 || ~1.36", "3.6.x", "oldest"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if reported := ParseReported(text); reported != nil && !reported.Equal(ParseReported(reported.String())) {
			t.Fatalf("%q is read as %s, and that as another", text, reported)
		}
		// A cluster stores this form, and reads it at each start.
		constraint, err := ParseConstraint(text)
		if again, refusal := ParseConstraint(constraint.String()); err == nil && (refusal != nil || again.form != constraint.form) {
			t.Fatalf("%q is stored as %q, which gives %v", text, constraint, refusal)
		}
	})
}
