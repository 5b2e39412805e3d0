package web

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"html/template"
	"net/http"

	"github.com/azroll/azroll/shared/plan"
)

var (
	//go:embed templates
	templateFiles embed.FS
	//go:embed assets/page.css
	style string
	//go:embed assets/live.js
	script string
)

// policy admits only the embedded style and script, by their hashes.
var policy = "default-src 'none'; style-src " + hash(style) + "; script-src " + hash(script) +
	"; img-src data:; connect-src 'self'; form-action 'self'; base-uri 'none'"

var templates = template.Must(template.New("").Funcs(template.FuncMap{
	"style":  func() template.CSS { return template.CSS(style) }, //nolint:gosec // embedded, not input
	"script": func() template.JS { return template.JS(script) },  //nolint:gosec // embedded, not input
	"policy": func() string { return policy },
	"words":  words, "when": when, "span": span, "count": plan.Count, "person": person,
}).ParseFS(templateFiles, "templates/*.html"))

// A page is what the frame around every template needs.
type page struct {
	Title string
	// Home is the list's address, or empty where there is nowhere to go.
	Home   string
	Caller string
	// Live is the address to refresh the page from, if it changes.
	Live      string
	Rehearsal bool
	// Refusal is why the order that led here was not obeyed.
	Refusal string
	// Body is the view that the page's own template takes.
	Body any
}

func hash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

func render(w http.ResponseWriter, status int, name string, p page) {
	var body bytes.Buffer
	if err := templates.ExecuteTemplate(&body, name, p); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	h := w.Header()
	h.Set("Content-Type", "text/html; charset=utf-8")
	h.Set("Content-Security-Policy", policy+"; frame-ancestors 'none'")
	h.Set("X-Frame-Options", "DENY")
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Referrer-Policy", "same-origin")
	h.Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_, _ = body.WriteTo(w) // the browser has gone
}
