package tofu

import (
	"net/http"
	"testing"
)

func TestRetryAfterIsInRealSeconds(t *testing.T) {
	azure := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "10")
		w.WriteHeader(http.StatusAccepted)
	})
	for speed, want := range map[float64]string{1: "10", 4: "3", 100: "1"} {
		server := serve(azure, speed)
		t.Cleanup(server.Close)
		resp, err := server.Client().Get(server.URL + "/subscriptions")
		if err != nil {
			t.Fatal(err)
		}
		resp.Body.Close()
		if got := resp.Header.Get("Retry-After"); got != want {
			t.Errorf("at speed %v Retry-After is %q, want %q", speed, got, want)
		}
	}
}
