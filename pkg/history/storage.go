package history

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"example.com/kubectl-release/pkg/kube"
)

// Driver is the kind of object that holds records.
type Driver string

// The drivers, by the names that HELM_DRIVER gives them.
const (
	Secrets    Driver = "secret"
	ConfigMaps Driver = "configmap"
)

// ParseDriver reads a value of HELM_DRIVER. The empty one means Secrets.
func ParseDriver(name string) (Driver, error) {
	switch name {
	case "", "secret", "secrets":
		return Secrets, nil
	case "configmap", "configmaps":
		return ConfigMaps, nil
	}
	return "", fmt.Errorf("HELM_DRIVER=%s is not supported: revisions and their lock are kept in the cluster\nUnset it, or set it to secret or configmap", name)
}

// Records travel as protobuf, which avoids a second base64 encoding, and writes are answered with metadata alone. A
// proxy may answer with whole objects or in JSON, and both decode into the same types.
const (
	protobuf       = runtime.ContentTypeProtobuf
	protobufMagic  = "k8s\x00"
	asWhole        = protobuf + "," + runtime.ContentTypeJSON
	asMetadata     = protobuf + ";as=PartialObjectMetadata;g=meta.k8s.io;v=v1," + asWhole
	asMetadataList = protobuf + ";as=PartialObjectMetadataList;g=meta.k8s.io;v=v1," + asWhole

	dataKey    = "release"
	recordType = "helm.sh/release.v1"
	partType   = "kubectl-release/part.v1"
)

// entry is a Secret or a ConfigMap. Its data is nil if only the metadata was read.
type entry struct {
	metav1.ObjectMeta
	data []byte
}

// storage reads and writes entries, and knows nothing of what they hold.
type storage struct {
	client   *kube.Client
	resource kube.Resource
}

type message interface {
	Marshal() ([]byte, error)
	Unmarshal([]byte) error
}

func (s storage) call(ctx context.Context, req kube.Request, reply message) error {
	body, err := s.client.DoOrPlain(ctx, req)
	if err != nil {
		return err
	}
	if err := decodeReply(body, reply); err != nil {
		return fmt.Errorf("%s does not answer like a Kubernetes API server", s.client.Config().Host)
	}
	return nil
}

func decodeReply(body []byte, reply message) error {
	body, isProtobuf := bytes.CutPrefix(body, []byte(protobufMagic))
	if !isProtobuf {
		return json.Unmarshal(body, reply)
	}
	var envelope runtime.Unknown
	if err := envelope.Unmarshal(body); err != nil {
		return err
	}
	return reply.Unmarshal(envelope.Raw)
}

func fromSecret(s *corev1.Secret) *entry {
	return &entry{s.ObjectMeta, append([]byte{}, s.Data[dataKey]...)}
}

func fromConfigMap(c *corev1.ConfigMap) *entry { return &entry{c.ObjectMeta, []byte(c.Data[dataKey])} }

func (s storage) list(ctx context.Context, namespace, selector string) ([]*entry, error) {
	req := kube.Request{Path: s.resource.Path(namespace, ""), Query: url.Values{"labelSelector": {selector}}, Accept: asWhole}
	if s.resource == kube.ConfigMaps {
		var list corev1.ConfigMapList
		err := s.call(ctx, req, &list)
		return entries(list.Items, fromConfigMap), err
	}
	var list corev1.SecretList
	err := s.call(ctx, req, &list)
	return entries(list.Items, fromSecret), err
}

// listMetadata lists entries without their data. Given a resource version, it accepts any state that is no
// older, which the server answers from its cache at once.
func (s storage) listMetadata(ctx context.Context, namespace, selector, notOlderThan string) ([]*entry, error) {
	query := url.Values{"labelSelector": {selector}}
	if notOlderThan != "" {
		query.Set("resourceVersion", notOlderThan)
	}
	var list metav1.PartialObjectMetadataList
	err := s.call(ctx, kube.Request{Path: s.resource.Path(namespace, ""), Query: query, Accept: asMetadataList}, &list)
	return entries(list.Items, func(m *metav1.PartialObjectMetadata) *entry { return &entry{ObjectMeta: m.ObjectMeta} }), err
}

func entries[T any](items []T, convert func(*T) *entry) []*entry {
	all := make([]*entry, len(items))
	for i := range items {
		all[i] = convert(&items[i])
	}
	return all
}

func (s storage) get(ctx context.Context, namespace, name string) (*entry, error) {
	req := kube.Request{Path: s.resource.Path(namespace, name), Accept: asWhole}
	if s.resource == kube.ConfigMaps {
		var configMap corev1.ConfigMap
		err := s.call(ctx, req, &configMap)
		return fromConfigMap(&configMap), err
	}
	var secret corev1.Secret
	err := s.call(ctx, req, &secret)
	return fromSecret(&secret), err
}

func (s storage) metadata(ctx context.Context, req kube.Request) (metav1.ObjectMeta, error) {
	var reply metav1.PartialObjectMetadata
	req.Accept = asMetadata
	err := s.call(ctx, req, &reply)
	return reply.ObjectMeta, err
}

func (s storage) getMetadata(ctx context.Context, namespace, name string) (metav1.ObjectMeta, error) {
	return s.metadata(ctx, kube.Request{Path: s.resource.Path(namespace, name)})
}

// put creates an entry that has no resource version, and otherwise replaces exactly that version.
func (s storage) put(ctx context.Context, e entry) (metav1.ObjectMeta, error) {
	e.ManagedFields = nil
	var object message
	switch {
	case s.resource == kube.ConfigMaps:
		object = &corev1.ConfigMap{ObjectMeta: e.ObjectMeta, Data: map[string]string{dataKey: string(e.data)}}
	case e.Labels[labelOwner] == partOwner:
		object = &corev1.Secret{ObjectMeta: e.ObjectMeta, Type: partType, Data: map[string][]byte{dataKey: e.data}}
	default:
		object = &corev1.Secret{ObjectMeta: e.ObjectMeta, Type: recordType, Data: map[string][]byte{dataKey: e.data}}
	}
	raw, err := object.Marshal()
	if err != nil {
		return metav1.ObjectMeta{}, err
	}
	body, err := (&runtime.Unknown{TypeMeta: runtime.TypeMeta{APIVersion: "v1", Kind: s.resource.Kind}, Raw: raw}).Marshal()
	if err != nil {
		return metav1.ObjectMeta{}, err
	}
	req := kube.Request{
		Method: http.MethodPost, Path: s.resource.Path(e.Namespace, ""), Query: kube.WriteOptions{}.Query(),
		Body: append([]byte(protobufMagic), body...), ContentType: protobuf,
	}
	if e.ResourceVersion != "" {
		req.Method, req.Path = http.MethodPut, s.resource.Path(e.Namespace, e.Name)
	}
	return s.metadata(ctx, req)
}

// annotate sets one annotation on exactly the given version of an entry.
func (s storage) annotate(ctx context.Context, meta metav1.ObjectMeta, key, value string) (metav1.ObjectMeta, error) {
	patch, err := json.Marshal(map[string]any{"metadata": map[string]any{
		"resourceVersion": meta.ResourceVersion,
		"annotations":     map[string]string{key: value},
	}})
	if err != nil {
		return meta, err
	}
	return s.metadata(ctx, kube.Request{
		Method: http.MethodPatch, Path: s.resource.Path(meta.Namespace, meta.Name), Query: kube.WriteOptions{}.Query(),
		Body: patch, ContentType: string(types.MergePatchType),
	})
}

// deleteVersion deletes exactly the given version of an entry.
func (s storage) deleteVersion(ctx context.Context, meta metav1.ObjectMeta) error {
	return s.deleteIf(ctx, meta, metav1.Preconditions{UID: &meta.UID, ResourceVersion: &meta.ResourceVersion})
}

// delete deletes an entry, but not a later one of the same name.
func (s storage) delete(ctx context.Context, meta metav1.ObjectMeta) error {
	return retryConflicts(func() error {
		err := s.deleteIf(ctx, meta, metav1.Preconditions{UID: &meta.UID})
		if apierrors.IsConflict(err) && strings.Contains(err.Error(), "UID") {
			return nil
		}
		return err
	})
}

func (s storage) deleteIf(ctx context.Context, meta metav1.ObjectMeta, only metav1.Preconditions) error {
	_, err := s.client.Delete(ctx, s.resource, meta.Namespace, meta.Name, metav1.DeleteOptions{Preconditions: &only})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

func retryConflicts(write func() error) error {
	const attempts = 8
	for n := 1; ; n++ {
		if err := write(); !apierrors.IsConflict(err) || n == attempts {
			return err
		}
	}
}
