package yamldata_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	kubeyaml "k8s.io/apimachinery/pkg/util/yaml"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"example.com/kubectl-release/internal/yamldata"
)

func FuzzDecodeMatchesTheRoundTripThroughJSON(f *testing.F) {
	for _, seed := range []string{
		"", "a: 1", "[1.0, 1e3, 1e19, 9007199254740993, 9007199254740993.0, 18446744073709551615, -0.0, 0x1f]", "{1: a, 1.5: b, yes: c}", "~: a",
		"a: &x {b: 1}\nc: {<<: *x}", "- !!binary /w==\n- !!timestamp 2001-12-14\n- 2001-12-14", ".nan", "a: 1\n---\nb: [", "{{ a }}",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for integers, oracle := range map[bool]func(*any) error{
			false: func(into *any) error { return yaml.Unmarshal([]byte(text), into) },
			true:  func(into *any) error { return kubeyaml.Unmarshal([]byte(text), into) },
		} {
			var want any
			wantErr := oracle(&want)
			got, err := yamldata.Decode(text, yamldata.Options{Integers: integers})
			if err != nil {
				yamldata.Explain(err, text)
			}
			if (err != nil) != (wantErr != nil) {
				t.Fatalf("error %v, want %v", err, wantErr)
			}
			if err == nil && !cmp.Equal(want, got) && isRepeatable(want, oracle) {
				t.Fatalf("integers=%v, -want +got:\n%s", integers, cmp.Diff(want, got))
			}
		}
	})
}

// isRepeatable is false for keys such as 1 and "1" in one table, of which either may win.
func isRepeatable(first any, oracle func(*any) error) bool {
	for range 200 {
		var again any
		if oracle(&again) != nil || !cmp.Equal(first, again) {
			return false
		}
	}
	return true
}

func anyValue(depth int) *rapid.Generator[any] {
	text := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"yes", "1e3", "<<", "a\n b\n", "\xff", "\u0085", "\u2028", "\ufeff", "\uffff", "~", "1:30"}))
	choices := []*rapid.Generator[any]{
		text.AsAny(), rapid.Float64().AsAny(), rapid.Int64().AsAny(), rapid.Bool().AsAny(),
		rapid.Map(rapid.Uint64(), func(n uint64) any { return float64(n) }),
		rapid.SampledFrom([]any{nil, []any(nil), map[string]any(nil), []string{"a"}, []byte("a"), float32(0.1), struct{ A int }{1}}),
	}
	if depth > 0 {
		// The emitter's order is not a total one among keys with digits, so such keys may come out either way.
		key := rapid.OneOf(rapid.StringMatching(`[a-zA-Z_é <]{0,4}`), rapid.SampledFrom([]string{"\u0085", "\x7f", "\xff"}))
		choices = append(choices, rapid.SliceOfN(anyValue(depth-1), 0, 3).AsAny(), rapid.MapOfN(key, anyValue(depth-1), 0, 3).AsAny())
	}
	return rapid.OneOf(choices...)
}

func TestEncodeMatchesTheRoundTripThroughJSON(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for _, value := range rapid.SliceOfN(anyValue(2), 20, 20).Draw(t, "values") {
			want, wantErr := yaml.Marshal(value)
			if got, err := yamldata.Encode(value); (err != nil) != (wantErr != nil) || got != string(want) {
				t.Fatalf("%#v gives %q, %v; want %q, %v", value, got, err, want, wantErr)
			}
		}
	})
}
