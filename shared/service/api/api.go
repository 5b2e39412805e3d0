// Package api carries [service.Service] over HTTP: the controller's server, and
// the client that the CLI uses. openapi.yaml describes what passes between them.
package api

import (
	"encoding/json"

	"github.com/azroll/azroll/shared/plan"
	"github.com/azroll/azroll/shared/request"
	"github.com/azroll/azroll/shared/service/auth"
)

// Prefix begins every path. The route of the function api begins with it.
const Prefix = "/api"

// A Caller is who the controller takes a client to be.
type Caller struct {
	auth.Caller
	// Version is the controller's.
	Version string `json:"version"`
}

// The reasons that only the API gives, beside those of packages plan and auth.
const (
	NoSuchRollout plan.Code = "no_such_rollout"
	NoSuchRoute   plan.Code = "no_such_route"
	TooLarge      plan.Code = "too_large"
	Internal      plan.Code = "internal_error"
)

// A failure is the body of every reply that is not a success.
type failure struct {
	plan.Reason
	Problems request.Problems `json:"problems,omitempty"`
}

// resumption is the body of a resume.
type resumption struct {
	Skip     []string `json:"skip,omitempty"`
	Strategy []string `json:"strategy,omitempty"`
}

// approval is the body of an approve.
type approval struct {
	Digest string `json:"digest"`
}

// comparison is the body of a check for drift.
type comparison struct {
	// Requests holds each as an object, or as a string with a file's text.
	Requests []json.RawMessage `json:"requests"`
}

// A check for drift takes this many requests in this many bytes. The client
// spreads more over several calls.
const (
	maxCompared   = 100
	maxComparison = 8 * request.MaxSize
)
