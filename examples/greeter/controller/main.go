// Command controller is the controller for Greetings. For each one in a namespace it writes a ConfigMap, and then
// reports that in the Greeting's status. Without it, the API server only stores a Greeting.
package main

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/spf13/pflag"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/clientcmd"
)

var (
	greetings  = schema.GroupVersionResource{Group: "greeter.example.com", Version: "v1", Resource: "greetings"}
	configMaps = schema.GroupVersionResource{Version: "v1", Resource: "configmaps"}
	asGreeter  = metav1.ApplyOptions{FieldManager: "greeter"}
)

type controller struct {
	greetings, configMaps dynamic.ResourceInterface
	ownsChildren          bool
}

func main() {
	var overrides clientcmd.ConfigOverrides
	clientcmd.BindOverrideFlags(&overrides, pflag.CommandLine, clientcmd.RecommendedConfigOverrideFlags(""))
	ownsChildren := pflag.Bool("owner-references", true, "mark each ConfigMap as its Greeting's, so that it is deleted with it")
	pflag.Parse()

	kubeconfig := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(clientcmd.NewDefaultClientConfigLoadingRules(), &overrides)
	config, err := kubeconfig.ClientConfig()
	if err != nil {
		log.Fatal(err)
	}
	namespace, _, err := kubeconfig.Namespace()
	if err != nil {
		log.Fatal(err)
	}
	client := dynamic.NewForConfigOrDie(config)
	c := controller{client.Resource(greetings).Namespace(namespace), client.Resource(configMaps).Namespace(namespace), *ownsChildren}

	// A new watch starts with every Greeting that exists, so starting again is also how failures are retried.
	for {
		if err := c.follow(context.Background()); err != nil {
			log.Print(err)
		}
		time.Sleep(time.Second)
	}
}

func (c controller) follow(ctx context.Context) error {
	changes, err := c.greetings.Watch(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	defer changes.Stop()
	for change := range changes.ResultChan() {
		// A deletion needs no code: the garbage collector follows the ownerReference.
		if change.Type == watch.Added || change.Type == watch.Modified {
			if err := c.reconcile(ctx, change.Object.(*unstructured.Unstructured)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c controller) reconcile(ctx context.Context, greeting *unstructured.Unstructured) error {
	// The server raises the generation with each change of the spec. The status says which one was acted on.
	observed, _, _ := unstructured.NestedInt64(greeting.Object, "status", "observedGeneration")
	if observed == greeting.GetGeneration() {
		return nil
	}
	who, _, _ := unstructured.NestedString(greeting.Object, "spec", "who")
	child := object("v1", "ConfigMap", greeting.GetName()+"-greeting")
	child.Object["data"] = map[string]any{"text": fmt.Sprintf("Hello, %s!", who)}
	if c.ownsChildren {
		child.SetOwnerReferences([]metav1.OwnerReference{{
			APIVersion: greeting.GetAPIVersion(), Kind: greeting.GetKind(), Name: greeting.GetName(), UID: greeting.GetUID(), Controller: new(true),
		}})
	}
	if _, err := c.configMaps.Apply(ctx, child.GetName(), child, asGreeter); err != nil {
		return err
	}
	message := "wrote ConfigMap/" + child.GetName()
	log.Print(message)

	answer := object(greeting.GetAPIVersion(), greeting.GetKind(), greeting.GetName())
	answer.Object["status"] = map[string]any{
		"observedGeneration": greeting.GetGeneration(),
		"conditions":         []any{map[string]any{"type": "Ready", "status": "True", "message": message}},
	}
	_, err := c.greetings.ApplyStatus(ctx, answer.GetName(), answer, asGreeter)
	return err
}

func object(apiVersion, kind, name string) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{"apiVersion": apiVersion, "kind": kind, "metadata": map[string]any{"name": name}}}
}
