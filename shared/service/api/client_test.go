package api_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/azroll/azroll/shared/service/api"
)

func TestNewClientChecksTheURL(t *testing.T) {
	for url, usable := range map[string]bool{
		"https://app.example": true, "https://app.example/": true, "http://127.0.0.1:7071": true,
		"http://app.example": false, "http://127.0.0.1.example": false, "app.example": false, "": false,
		"https://app.example/api": false, "https://u:" + secret + "@app.example": false, "https://app.example?code=" + secret: false,
	} {
		if _, err := api.NewClient(url, fixed("t")); (err == nil) != usable || err != nil && strings.Contains(err.Error(), secret) {
			t.Errorf("%q: error = %v", url, err)
		}
	}
}

func TestClientExplainsWhatIsNotTheController(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a redirect was followed") }))
	defer elsewhere.Close()
	for _, c := range []struct {
		status      int
		media, want string
	}{
		{302, "", "az login"}, {307, "", "az login"}, {200, "text/html; charset=utf-8", "signing in"},
		{401, "application/json", "did not accept your token"}, {403, "text/html", "Rollout.Reader"},
		{404, "", "its code is deployed"}, {503, "text/html", "try again"}, {200, "application/json", "read the reply"},
	} {
		site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", elsewhere.URL)
			w.Header().Set("Content-Type", c.media)
			w.WriteHeader(c.status)
			_, _ = io.WriteString(w, "<html>"+secret)
		}))
		_, err := must(api.NewClient(site.URL, fixed(secret))).List(t.Context())
		site.Close()
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), secret) {
			t.Errorf("%d %s: error = %v, want %q", c.status, c.media, err, c.want)
		}
	}
}
