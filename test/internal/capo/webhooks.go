package capo

import (
	"encoding/json"
	"errors"
	"net/http"
	"reflect"

	admissionv1 "k8s.io/api/admission/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// mutable holds the paths in each kind's v1beta1 spec that may change. CAPO allows a few more, and some of these only once.
var mutable = map[string][]string{
	"OpenStackCluster": {"identityRef", "apiServerLoadBalancer.allowedCIDRs", "apiServerLoadBalancer.monitor", "managedSecurityGroups", "bastion", "controlPlaneEndpoint"},
	"OpenStackMachine": {"identityRef", "providerID"},
}

func (p *Provider) webhooks() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/convert", serveReview(answerConversion))
	mux.Handle("/validating", serveReview(refuseChanges))
	mux.Handle("/mutating", serveReview(admit))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !p.running.Load() {
			panic(http.ErrAbortHandler) // It drops the connection.
		}
		mux.ServeHTTP(w, r)
	})
}

func serveReview[Review any](answer func(*Review) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var review Review
		err := json.NewDecoder(r.Body).Decode(&review)
		if err == nil {
			err = answer(&review)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(review) // It fails only if the API server has left.
	}
}

func answerConversion(review *apiextensionsv1.ConversionReview) error {
	to := V1Beta1
	if review.Request.DesiredAPIVersion == V1Beta2.apiVersion() {
		to = V1Beta2
	}
	response := &apiextensionsv1.ConversionResponse{UID: review.Request.UID, Result: metav1.Status{Status: metav1.StatusSuccess}}
	for _, raw := range review.Request.Objects {
		var object fieldMap
		if err := json.Unmarshal(raw.Raw, &object); err != nil {
			return err
		}
		convert(object, to)
		converted, err := json.Marshal(object)
		if err != nil {
			return err
		}
		response.ConvertedObjects = append(response.ConvertedObjects, runtime.RawExtension{Raw: converted})
	}
	review.Request, review.Response = nil, response
	return nil
}

func admit(review *admissionv1.AdmissionReview) error {
	review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true}
	return nil
}

// refuseChanges freezes specs, except to the dry runs of the topology controller.
func refuseChanges(review *admissionv1.AdmissionReview) error {
	request := review.Request
	if err := admit(review); err != nil || request.Operation != admissionv1.Update || *request.DryRun {
		return err
	}
	var before, after struct{ Spec fieldMap }
	if err := errors.Join(json.Unmarshal(request.OldObject.Raw, &before), json.Unmarshal(request.Object.Raw, &after)); err != nil {
		return err
	}
	for _, path := range mutable[request.Kind.Kind] {
		take(before.Spec, path)
		take(after.Spec, path)
	}
	if !reflect.DeepEqual(before, after) {
		review.Response.Allowed, review.Response.Result = false, &metav1.Status{Message: "spec: Forbidden: cannot be modified"}
	}
	return nil
}
