package e2e

import (
	"bufio"
	"encoding/json"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// browserPage is a page open in headless Chromium, driven over the DevTools protocol on a pipe.
type browserPage struct {
	t        *testing.T
	requests *os.File
	replies  *bufio.Reader
	session  string
	lastID   int
}

// browse opens html in Chromium, and skips the test where there is none. With SCREENSHOTS set to a folder,
// the page is saved there as the test leaves it.
func browse(t *testing.T, html string) *browserPage {
	t.Helper()
	file := filepath.Join(t.TempDir(), "page.html")
	if err := os.WriteFile(file, []byte(html), 0o600); err != nil {
		t.Fatal(err)
	}
	page := startChromium(t)
	var target struct{ TargetID, SessionID string }
	page.call("Target.createTarget", map[string]any{"url": "about:blank"}, &target)
	page.call("Target.attachToTarget", map[string]any{"targetId": target.TargetID, "flatten": true}, &target)
	page.session = target.SessionID
	page.call("Page.navigate", map[string]any{"url": (&url.URL{Scheme: "file", Path: file}).String()}, nil)
	for page.eval(`location.protocol + document.readyState`) != "file:complete" {
		time.Sleep(20 * time.Millisecond)
	}
	if folder := os.Getenv("SCREENSHOTS"); folder != "" {
		t.Cleanup(func() { page.screenshot(filepath.Join(folder, strings.ReplaceAll(t.Name(), "/", "-")+".png")) })
	}
	return page
}

func startChromium(t *testing.T) *browserPage {
	t.Helper()
	program, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip("chromium is not on PATH, so the page was not tried in a browser")
	}
	cmd := exec.Command(program, "--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
		"--disable-background-networking", "--disable-component-update", "--disable-sync",
		"--remote-debugging-pipe", "--window-size=1200,900", "--user-data-dir="+t.TempDir())
	if os.Geteuid() == 0 {
		cmd.Args = append(cmd.Args, "--no-sandbox") // Chromium does not start as root without it
	}
	theirRequests, requests := browserPipe(t)
	replies, theirReplies := browserPipe(t)
	cmd.ExtraFiles = []*os.File{theirRequests, theirReplies}
	cmd.Stderr = &strings.Builder{} // makes Wait outlast the child processes, which write to the profile
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	_ = theirReplies.Close()
	if err := replies.SetReadDeadline(time.Now().Add(5 * time.Minute)); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = requests.Close() // Chromium quits when its pipe closes
		_ = cmd.Wait()
	})
	return &browserPage{t: t, requests: requests, replies: bufio.NewReader(replies)}
}

func browserPipe(t *testing.T) (r, w *os.File) {
	t.Helper()
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = r.Close(), w.Close() })
	return r, w
}

func (p *browserPage) call(method string, params map[string]any, result any) {
	p.t.Helper()
	check := func(err error) {
		if err != nil {
			p.t.Fatalf("%s: %v", method, err)
		}
	}
	p.lastID++
	message := map[string]any{"id": p.lastID, "method": method, "params": params}
	if p.session != "" {
		message["sessionId"] = p.session
	}
	request, err := json.Marshal(message)
	check(err)
	_, err = p.requests.Write(append(request, 0))
	check(err)
	var reply struct {
		ID            int
		Result, Error json.RawMessage
	}
	for reply.ID != p.lastID {
		data, err := p.replies.ReadBytes(0)
		check(err)
		check(json.Unmarshal(data[:len(data)-1], &reply))
	}
	if reply.Error != nil {
		p.t.Fatalf("%s: %s", method, reply.Error)
	}
	if result != nil {
		check(json.Unmarshal(reply.Result, result))
	}
}

// eval returns the value of a JavaScript expression, as a string.
func (p *browserPage) eval(expression string) string {
	p.t.Helper()
	var reply struct {
		Result           struct{ Value string }
		ExceptionDetails json.RawMessage
	}
	p.call("Runtime.evaluate", map[string]any{"expression": "String(" + expression + ")"}, &reply)
	if reply.ExceptionDetails != nil {
		p.t.Fatalf("%s: %s", expression, reply.ExceptionDetails)
	}
	return reply.Result.Value
}

// text returns what a reader sees.
func (p *browserPage) text() string { return p.eval(`document.body.innerText`) }

// checkSelfContained fails the test if the page points at anything outside itself, or is wider than its window.
func (p *browserPage) checkSelfContained() {
	p.t.Helper()
	if n := p.eval(`document.querySelectorAll('[src], [href]:not([href^="#"]), iframe, object').length`); n != "0" {
		p.t.Errorf("%s elements point outside the page", n)
	}
	if p.eval(`document.documentElement.scrollWidth > innerWidth`) != "false" {
		p.t.Error("the page is wider than its window")
	}
}

func (p *browserPage) screenshot(file string) {
	var image struct{ Data []byte }
	p.call("Page.captureScreenshot", map[string]any{"captureBeyondViewport": true}, &image)
	if err := os.WriteFile(file, image.Data, 0o600); err != nil {
		p.t.Error(err)
	}
}
