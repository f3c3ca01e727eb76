package controlplane

import "testing"

func TestEmulationGap(t *testing.T) {
	for _, test := range []struct {
		minor             int
		flag, value, want string
	}{
		{35, "feature-gates", "GenericWorkload=true, kube:GangScheduling=false", "the feature gate GangScheduling"},
		{35, "feature-gates", "MutatingAdmissionPolicy=true", "what the feature gate MutatingAdmissionPolicy needs"},
		{35, "feature-gates", "MutatingAdmissionPolicy=false,APIResponseCompression=false,ContextualLogging=true,AllAlpha=false", ""},
		{36, "feature-gates", "MutatingAdmissionPolicy=true", ""},
		{34, "feature-gates", "EventedPLEG=true", "what the feature gate EventedPLEG needs"},
		{34, "feature-gates", "GenericWorkload=true", ""},
		{35, "runtime-config", "scheduling.k8s.io/v1alpha1=false", "the API scheduling.k8s.io/v1alpha1"},
		{34, "runtime-config", "certificates.k8s.io/v1alpha1/podcertificaterequests", "the API certificates.k8s.io/v1alpha1"},
		{35, "runtime-config", "api/all=true,api/v1=true,v1=true,resource.k8s.io/v1beta2=true,resource.k8s.io/v1alpha3=false,apiregistration.k8s.io/v1=true", ""},
		{34, "v", "4", ""},
	} {
		if got := EmulationGap(test.minor, test.flag, test.value); got != test.want {
			t.Errorf("1.%d --%s=%s: got %q, want %q", test.minor, test.flag, test.value, got, test.want)
		}
	}
}
