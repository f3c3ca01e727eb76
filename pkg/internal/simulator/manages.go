package simulator

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Manages returns the test by which a Simulator with these options takes a node up.
func (o Options) Manages() (func(metav1.ObjectMeta) bool, error) {
	scope, err := o.scope()
	return func(node metav1.ObjectMeta) bool { return scope.Holds(&node) }, err
}
