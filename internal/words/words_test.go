package words

import (
	"strings"
	"testing"
)

func TestLongListsAreShortened(t *testing.T) {
	letters := strings.Split("abcdef", "")
	for _, c := range []struct{ got, want string }{
		{Some(letters[:0]), ""},
		{Some(letters[:4]), "a, b, c, d"},
		{Some(letters), "a, b, c and 3 more"},
		{strings.Join(Shorten(letters, 2), "|"), "a|b|and 4 more"},
		{strings.Join(Shorten(letters, 6), ""), "abcdef"},
	} {
		if c.got != c.want {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}
