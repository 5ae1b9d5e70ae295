package redact

import (
	"bytes"
	"io"
	"strings"
	"sync"
)

// Writer masks text on its way to another writer. It holds back an unfinished line, and lines that may be the
// start of a secret, so a secret is found even if it is split across writes. It is safe for concurrent use.
type Writer struct {
	redactor *Redactor
	w        io.Writer

	mu   sync.Mutex
	held []byte
}

// Writer returns a writer that masks what r knows at the time of each write. Flush it at the end.
func (r *Redactor) Writer(w io.Writer) *Writer { return &Writer{redactor: r, w: w} }

// Redactor returns the redactor that w masks with.
func (w *Writer) Redactor() *Redactor { return w.redactor }

// Unmasked returns the writer beneath a Writer, and any other as it is. It is for output that is masked already.
func Unmasked(w io.Writer) io.Writer {
	if masking, ok := w.(*Writer); ok {
		return masking.w
	}
	return w
}

// Write implements io.Writer.
func (w *Writer) Write(data []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	c := w.redactor.current()
	if c == nil {
		return w.w.Write(data)
	}
	w.held = append(w.held, data...)
	if bytes.IndexByte(data, '\n') < 0 {
		return len(data), nil
	}
	text := string(w.held)
	spans := c.secretSpans(text)
	cut := c.settled(text)
	for len(spans) > 0 && spans[len(spans)-1].end > cut {
		cut = min(cut, startOfLine(text, spans[len(spans)-1].start))
		spans = spans[:len(spans)-1]
	}
	w.held = append(w.held[:0], text[cut:]...)
	return len(data), w.send(masked(text[:cut], spans))
}

// settled returns the end of the last line that no later write can make part of a secret.
func (c *compiled) settled(text string) int {
	end := startOfLine(text, len(text))
	for at := max(0, end-longestPattern); at+shortestSecret <= end; at++ {
		if c.begins(text[at:]) {
			return startOfLine(text, at)
		}
	}
	return end
}

func startOfLine(text string, at int) int { return strings.LastIndexByte(text[:at], '\n') + 1 }

// Flush writes what is held back, as a prompt needs.
func (w *Writer) Flush() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	text := string(w.held)
	w.held = nil
	return w.send(w.redactor.Text(text))
}

func (w *Writer) send(text string) error {
	if text == "" {
		return nil
	}
	_, err := io.WriteString(w.w, text)
	return err
}
