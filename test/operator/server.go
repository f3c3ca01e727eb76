package main

import (
	"encoding/json"
	"fmt"
	"log"
	"net/http"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	maxSize = 10
	// buildsGroup is an aggregated API whose one object is named after the running build.
	buildsGroup = "builds.operator.test"
)

func secureHandler() http.Handler {
	const version = buildsGroup + "/v1"
	mux := http.NewServeMux()
	mux.HandleFunc("POST /validate", validate)
	mux.HandleFunc("GET /apis/"+version, func(response http.ResponseWriter, _ *http.Request) {
		reply(response, metav1.APIResourceList{
			TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "APIResourceList"}, GroupVersion: version,
			APIResources: []metav1.APIResource{{Name: "builds", SingularName: "build", Kind: "Build", Verbs: []string{"get"}}},
		})
	})
	mux.HandleFunc("GET /apis/"+version+"/builds/"+build, func(response http.ResponseWriter, _ *http.Request) {
		reply(response, metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: version, Kind: "Build"}, ObjectMeta: metav1.ObjectMeta{Name: build}})
	})
	return mux
}

func validate(response http.ResponseWriter, request *http.Request) {
	var (
		review admissionv1.AdmissionReview
		object widget
	)
	if json.NewDecoder(request.Body).Decode(&review) != nil || review.Request == nil || json.Unmarshal(review.Request.Object.Raw, &object) != nil {
		http.Error(response, "this is not the review of a Widget", http.StatusBadRequest)
		return
	}
	review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: object.Spec.Size <= maxSize}
	if !review.Response.Allowed {
		review.Response.Result = &metav1.Status{Message: fmt.Sprintf("size %d is above %d", object.Spec.Size, maxSize)}
	}
	review.Request = nil
	reply(response, review)
}

func reply[Body any](response http.ResponseWriter, body Body) {
	response.Header().Set("Content-Type", "application/json")
	if err := json.NewEncoder(response).Encode(body); err != nil {
		log.Printf("reply: %v", err)
	}
}
