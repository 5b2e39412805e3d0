package tofu

import (
	"encoding/base64"
	"encoding/json"
	"math"
	"net/http"
	"net/http/httptest"
	"strconv"
)

// The made-up identity that the provider signs in with.
const (
	tenantID     = "00000000-0000-0000-0000-00000000000a"
	clientID     = "00000000-0000-0000-0000-00000000000b"
	objectID     = "00000000-0000-0000-0000-00000000000c"
	clientSecret = "sandbox"
)

// serve puts Resource Manager on loopback HTTPS, beside the two endpoints that the
// provider needs before its first call: the cloud's description, and a token.
func serve(azure http.Handler, speed float64) *httptest.Server {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /metadata/endpoints", describeCloud)
	mux.HandleFunc("POST /"+tenantID+"/oauth2/v2.0/token", issueToken)
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodConnect { // The server is also OpenTofu's proxy, so that no call can leave.
			http.Error(w, "the sandbox reaches no other host", http.StatusForbidden)
			return
		}
		azure.ServeHTTP(realTime{w, speed}, r)
	})
	return httptest.NewTLSServer(mux)
}

func describeCloud(w http.ResponseWriter, r *http.Request) {
	type authentication struct {
		LoginEndpoint    string   `json:"loginEndpoint"`
		Audiences        []string `json:"audiences"`
		Tenant           string   `json:"tenant"`
		IdentityProvider string   `json:"identityProvider"`
	}
	self := "https://" + r.Host
	writeJSON(w, struct {
		Name            string            `json:"name"`
		ResourceManager string            `json:"resourceManager"`
		Graph           string            `json:"microsoftGraphResourceId"`
		Authentication  authentication    `json:"authentication"`
		Suffixes        map[string]string `json:"suffixes"`
	}{
		"Sandbox", self, self, authentication{self, []string{self}, "common", "AAD"},
		map[string]string{"storage": "storage.invalid", "keyVaultDns": "vault.invalid"},
	})
}

// issueToken gives an unsigned token. The provider reads its own identity from the claims.
func issueToken(w http.ResponseWriter, _ *http.Request) {
	part := func(text string) string { return base64.RawURLEncoding.EncodeToString([]byte(text)) }
	claims := `{"tid":"` + tenantID + `","appid":"` + clientID + `","oid":"` + objectID + `"}`
	writeJSON(w, struct {
		Token     string `json:"access_token"`
		Type      string `json:"token_type"`
		ExpiresIn int    `json:"expires_in"`
	}{part(`{"alg":"none"}`) + "." + part(claims) + "." + part("unsigned"), "Bearer", 86400})
}

func writeJSON(w http.ResponseWriter, body any) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(body) // A client that has gone needs no answer.
}

// realTime turns Retry-After from the simulator's seconds into the real ones that the provider sleeps.
type realTime struct {
	http.ResponseWriter
	speed float64
}

func (w realTime) WriteHeader(status int) {
	if seconds, err := strconv.Atoi(w.Header().Get("Retry-After")); err == nil {
		w.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(float64(seconds)/w.speed))))
	}
	w.ResponseWriter.WriteHeader(status)
}
