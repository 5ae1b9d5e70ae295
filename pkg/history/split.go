package history

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A record that does not fit one object is stored whole in parts that never change, and a stub takes its place.
// Helm skips a record that it cannot decode, and would then act on an older one. So the stub is a valid record,
// whose manifest is not valid YAML. That manifest also names the parts, since Helm keeps it when it rewrites a record.
const (
	maxEntrySize = corev1.MaxSecretSize / 4 * 3 // before base64
	partOwner    = "kubectl-release"
	// maxStubField is the size up to which a stub repeats the notes and the user's values, for helm get.
	maxStubField = 128 << 10

	pointerFormat = "# kubectl-release split record: format %d parts %d prefix %s sha256 %s\n"
	stopHelm      = "This revision is too large for Helm: use: kubectl release\n"
)

// pointer says where the parts of a record are.
type pointer struct {
	format, parts  int
	prefix, digest string
}

func (p *pointer) manifest() string {
	return fmt.Sprintf(pointerFormat, p.format, p.parts, p.prefix, p.digest) + stopHelm
}

func (p *pointer) partName(i int) string { return p.prefix + strconv.Itoa(i+1) }

// pointerIn returns nil unless the manifest is a stub's.
func pointerIn(manifest string) *pointer {
	var p pointer
	if _, err := fmt.Sscanf(manifest, pointerFormat, &p.format, &p.parts, &p.prefix, &p.digest); err != nil {
		return nil
	}
	return &p
}

func digestOf(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// packer turns the versions of one revision's record into the data of its entry.
type packer struct {
	storage storage
	// Once the record is split: the stub's content, the body that it stands for, and the parts written.
	stub  *Content
	body  body
	parts []metav1.ObjectMeta
}

// pack returns the data for the record's entry. A record that is too large loses the chart's sources, and if that is
// not enough, it is split. The parts are written first, so that a record that can be seen is always whole.
func (p *packer) pack(ctx context.Context, h *halves) ([]byte, error) {
	data, err := p.joinToFit(h, maxEntrySize*9/8) // compressing harder saves about 8% of real charts
	if err == nil && len(data) > maxEntrySize {
		h = h.withoutSources()
		data, err = p.joinToFit(h, maxEntrySize*3/2) // Helm cannot use a split record, so even a small chance is worth the time
	}
	if err == nil && len(data) > maxEntrySize {
		data, err = p.split(ctx, h, data)
	}
	if err != nil {
		return nil, err
	}
	return base64.StdEncoding.AppendEncode(nil, data), nil
}

// joinToFit joins a record, and compresses it harder if it is too large but smaller than hopeless. Helm compresses
// harder too, and what it can store whole must stay usable to it.
func (p *packer) joinToFit(h *halves, hopeless int) ([]byte, error) {
	data, err := h.join()
	if err != nil || len(data) <= maxEntrySize || len(data) >= hopeless || p.stub != nil {
		return data, err
	}
	err = readGzip(data, func(r io.Reader) error {
		text, err := io.ReadAll(r)
		data = compressHard(text)
		return err
	})
	return data, err
}

func (p *packer) split(ctx context.Context, h *halves, data []byte) ([]byte, error) {
	if p.stub == nil || !p.body.sameContent(h.body) {
		whole, err := newPayload(data).record()
		if err != nil {
			return nil, err
		}
		at, err := p.writeParts(ctx, whole, data)
		if err != nil {
			return nil, err
		}
		p.body, p.stub = h.body, &Content{Chart: Chart{Metadata: whole.Chart.Metadata}, Manifest: at.manifest()}
		if config, err := json.Marshal(whole.Config, jsonOptions()); err == nil && len(config) <= maxStubField {
			p.stub.Config = whole.Config
		}
	}
	stub, err := stubOf(h.head, p.stub).halves()
	if err != nil {
		return nil, err
	}
	return stub.join()
}

// stubOf keeps what may change after the parts are written: the status, our additions and the runs of hooks.
func stubOf(record Record, content *Content) *Record {
	record.Content, record.Unknown = content, nil
	if len(record.Info.Notes) > maxStubField {
		record.Info.Notes = ""
	}
	record.Extra.Origins, record.Extra.Integers, record.Extra.Generated, record.Extra.Decrypted = nil, nil, nil, nil
	record.Hooks = slices.Clone(record.Hooks)
	for i := range record.Hooks {
		record.Hooks[i].Manifest = stopHelm
	}
	// helm uninstall runs this hook, and so stops, before it marks the release as uninstalling.
	record.Hooks = append(record.Hooks, Hook{
		Name: partOwner, Path: "(this revision is too large for Helm; use kubectl release)", Manifest: stopHelm,
		Events: []string{"pre-delete"}, Weight: math.MinInt32,
	})
	return &record
}

func (p *packer) writeParts(ctx context.Context, record *Record, data []byte) (*pointer, error) {
	chunks := slices.Collect(slices.Chunk(data, maxEntrySize))
	// Deploys that compete for one revision number must not share parts.
	prefix := fmt.Sprintf("%s.%s.part", entryName(record.Name, record.Version), strings.ToLower(rand.Text()[:8]))
	at := &pointer{format: format, parts: len(chunks), prefix: prefix, digest: digestOf(data)}
	written := make([]metav1.ObjectMeta, len(chunks))
	var group errgroup.Group
	for i, chunk := range chunks {
		group.Go(func() (err error) {
			written[i], err = p.storage.put(ctx, entry{data: base64.StdEncoding.AppendEncode(nil, chunk), ObjectMeta: metav1.ObjectMeta{
				Name: at.partName(i), Namespace: record.Namespace,
				Labels: map[string]string{labelOwner: partOwner, labelName: record.Name, labelVersion: strconv.Itoa(record.Version)},
			}})
			if apierrors.IsAlreadyExists(err) { // our own write, whose reply was lost
				written[i], err = p.storage.getMetadata(ctx, record.Namespace, at.partName(i))
			}
			return err
		})
	}
	err := group.Wait()
	p.parts = append(p.parts, slices.DeleteFunc(written, func(m metav1.ObjectMeta) bool { return m.UID == "" })...)
	return at, err
}

// errDamagedParts marks the errors of readParts that a retry will not fix.
var errDamagedParts = errors.New("its parts are damaged")

func (s storage) readParts(ctx context.Context, namespace string, at *pointer) (*payload, error) {
	if at.format > format {
		return nil, fmt.Errorf("the record is split in format %d, and this version reads up to %d\nUpgrade the plugin", at.format, format)
	}
	if at.parts < 1 || at.parts > maxRecordSize/maxEntrySize {
		return nil, fmt.Errorf("%w: there cannot be %d", errDamagedParts, at.parts)
	}
	chunks := make([][]byte, at.parts)
	var group errgroup.Group
	for i := range chunks {
		group.Go(func() error {
			part, err := s.get(ctx, namespace, at.partName(i))
			if apierrors.IsNotFound(err) {
				return fmt.Errorf("%w: %s is missing", errDamagedParts, at.partName(i))
			} else if err != nil {
				return err
			}
			chunks[i], _ = base64.StdEncoding.AppendDecode(nil, part.data) // the digest catches any damage
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	data := slices.Concat(chunks...)
	if digestOf(data) != at.digest {
		return nil, fmt.Errorf("%w: they do not match their digest", errDamagedParts)
	}
	return newPayload(data), nil
}

// overlay brings a record that was read from parts up to date with its stub.
func overlay(whole, stub *Record) {
	notes, origins, generated, decrypted := whole.Info.Notes, whole.Extra.Origins, whole.Extra.Generated, whole.Extra.Decrypted
	whole.Version, whole.Info = stub.Version, stub.Info
	if whole.Info.Notes == "" {
		whole.Info.Notes = notes
	}
	if stub.Extra.Format > 0 {
		whole.Extra = stub.Extra
		whole.Extra.Origins, whole.Extra.Generated, whole.Extra.Decrypted = origins, generated, decrypted
	}
	copyRuns(whole.Hooks, stub.Hooks)
}
