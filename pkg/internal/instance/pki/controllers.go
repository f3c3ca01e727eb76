package pki

import (
	"crypto/x509/pkix"
	"slices"
)

// controllerSubject is upstream's user for the controller manager or the scheduler.
func controllerSubject(component string, admin bool) pkix.Name {
	subject := pkix.Name{CommonName: "system:" + component}
	if admin {
		subject.Organization = []string{AdminGroup}
	}
	return subject
}

// SetAdmin puts the controller manager or the scheduler into AdminGroup, or takes it out.
// It reissues the component's certificate if that has the wrong groups.
func (d Dir) SetAdmin(component string, admin bool) error {
	subject := controllerSubject(component, admin)
	if pair, err := d.Load(component); err == nil && slices.Equal(pair.TLS.Leaf.Subject.Organization, subject.Organization) {
		return nil
	}
	pair, err := d.IssueUser(subject.CommonName, subject.Organization)
	if err != nil {
		return err
	}
	return d.save(component, pair)
}
