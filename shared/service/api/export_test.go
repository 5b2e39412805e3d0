package api

// The bodies whose types are private, for holding openapi.yaml to them.
type (
	Failure    = failure
	Resumption = resumption
	Release    = approval
	Comparison = comparison
)

// Routes returns the roles of each route, by "METHOD PATH".
func Routes() map[string][]string {
	roles := map[string][]string{}
	for _, r := range (server{}).routes() {
		roles[r.method+" "+r.path] = r.roles
	}
	return roles
}
