package view

import (
	"crypto/sha256"
	_ "embed" // for the style sheet
	"encoding/base64"
	"fmt"
	"html"
	"io"
	"strings"
)

//go:embed page.css
var pageCSS string

// HTML is markup that only El can make, so all the text in it has been escaped. Its zero value is nothing.
type HTML struct{ markup string }

// Attr is an attribute of an element. Its name must be a constant.
type Attr struct{ Name, Value string }

// El makes an element. The tag is a constant, with classes after dots: "td.old". A child is an Attr, an HTML
// or a []HTML; any other is printed as text, with markup and control characters escaped.
func El(tag string, children ...any) HTML {
	name, classes, _ := strings.Cut(tag, ".")
	var attrs, body strings.Builder
	if classes != "" {
		children = append([]any{Attr{"class", strings.ReplaceAll(classes, ".", " ")}}, children...)
	}
	for _, child := range children {
		switch child := child.(type) {
		case Attr:
			fmt.Fprintf(&attrs, ` %s="%s"`, child.Name, html.EscapeString(Line(child.Value)))
		case HTML:
			body.WriteString(child.markup)
		case []HTML:
			for _, each := range child {
				body.WriteString(each.markup)
			}
		default:
			body.WriteString(html.EscapeString(Text(fmt.Sprint(child))))
		}
	}
	if name == "input" || name == "br" {
		return HTML{"<" + name + attrs.String() + ">"}
	}
	return HTML{"<" + name + attrs.String() + ">" + body.String() + "</" + name + ">"}
}

// Page is one self-contained web page: it loads nothing, and its policy lets no script but its own run.
type Page struct {
	Title    string
	Subtitle string
	Body     []HTML
	CSS      string // a constant, added to page.css
	Script   string // a constant, run once the body is there
}

// Write prints the page.
func (p Page) Write(w io.Writer) error {
	policy, script := "default-src 'none'; style-src 'unsafe-inline'", ""
	if p.Script != "" {
		sum := sha256.Sum256([]byte(p.Script))
		policy += "; script-src 'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
		script = "<script>" + p.Script + "</script>"
	}
	return writeLines(w, []string{
		`<!doctype html>`,
		`<html lang="en"><head><meta charset="utf-8">`,
		`<meta name="viewport" content="width=device-width, initial-scale=1">`,
		`<meta http-equiv="Content-Security-Policy" content="` + policy + `">`,
		El("title", p.Title).markup,
		"<style>" + pageCSS + p.CSS + "</style></head><body>",
		El("main", El("header", El("h1", p.Title), El("p.dim", p.Subtitle)), p.Body).markup,
		script + "</body></html>",
	})
}
