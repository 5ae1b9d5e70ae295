package testenv

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/kubectl-release/test/sandbox/wire"
)

// Admit judges an object that is being created or updated, dry runs included. An error refuses it. Under
// Mutate, its changes to the object are kept. It is called concurrently.
type Admit func(object *unstructured.Unstructured) error

// Validate has admit judge the resources, such as "deployments,pods", in this namespace until the test ends.
func (e *Env) Validate(resources string, admit Admit) {
	e.t.Helper()
	e.register("Validating", resources, admit)
}

// Mutate is Validate for a webhook that changes objects.
func (e *Env) Mutate(resources string, admit Admit) {
	e.t.Helper()
	e.register("Mutating", resources, admit)
}

// Webhook returns the clientConfig, as one line of YAML, for a webhook that a test's own chart registers.
func (e *Env) Webhook(admit Admit) string { return e.Serve(admission(admit)) }

// Serve is Webhook for a handler that speaks the protocol itself, or fails to.
func (e *Env) Serve(handler http.Handler) string {
	server := wire.ServeTLS(handler, e.cluster.Certificate)
	e.t.Cleanup(server.Close)
	return fmt.Sprintf("{url: %q, caBundle: %s}", server.URL, base64.StdEncoding.EncodeToString(e.Config.CAData))
}

const webhookConfiguration = `
apiVersion: admissionregistration.k8s.io/v1
kind: %[1]sWebhookConfiguration
metadata: {name: %[2]s}
webhooks:
- name: admit.example.com
  clientConfig: %[4]s
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[3]s}}
  admissionReviewVersions: [v1]
  sideEffects: None
  timeoutSeconds: 30
  rules:
  - {operations: [CREATE, UPDATE], apiGroups: ["*"], apiVersions: ["*"], scope: Namespaced, resources: [podtemplates, %[5]s]}
`

func (e *Env) register(kind, resources string, admit Admit) {
	e.t.Helper()
	// The server takes a moment to notice a webhook. A refused dry run of a PodTemplate shows that it has.
	name := e.Namespace + "-" + strings.ToLower(rand.Text()[:6])
	clientConfig := e.Webhook(func(object *unstructured.Unstructured) error {
		switch {
		case object.GetKind() != "PodTemplate":
			return admit(object)
		case object.GetName() == name:
			return fmt.Errorf("%s is listening", name)
		default:
			return nil
		}
	})
	e.Create(fmt.Sprintf(webhookConfiguration, kind, name, e.Namespace, clientConfig, resources))
	probe := &corev1.PodTemplate{ObjectMeta: metav1.ObjectMeta{Name: name}}
	probe.Template.Spec.Containers = []corev1.Container{{Name: "probe", Image: "probe"}}
	e.Eventually("the webhook to take effect", func() bool {
		_, err := e.Client.CoreV1().PodTemplates(e.Namespace).Create(e.t.Context(), probe, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return err != nil && strings.Contains(err.Error(), name+" is listening")
	})
}

func admission(admit Admit) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		err := json.NewDecoder(r.Body).Decode(&review)
		if err == nil {
			review.Response, err = respond(review.Request, admit)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(review)
	}
}

func respond(request *admissionv1.AdmissionRequest, admit Admit) (*admissionv1.AdmissionResponse, error) {
	var object unstructured.Unstructured
	if err := object.UnmarshalJSON(request.Object.Raw); err != nil {
		return nil, err
	}
	before := object.DeepCopy()
	if refusal := admit(&object); refusal != nil {
		return &admissionv1.AdmissionResponse{UID: request.UID, Result: &metav1.Status{Message: refusal.Error()}}, nil
	}
	response := &admissionv1.AdmissionResponse{UID: request.UID, Allowed: true}
	if equality.Semantic.DeepEqual(before.Object, object.Object) {
		return response, nil
	}
	var err error
	response.PatchType = new(admissionv1.PatchTypeJSONPatch)
	response.Patch, err = json.Marshal([]map[string]any{{"op": "replace", "path": "", "value": object.Object}})
	return response, err
}
