// Package golden pins the names that outlast a build: the JSON keys of stored state
// and of the API, the names of stages and verbs, and the digests of plans. A change to
// any of them shows as a diff in testdata. It holds no product code.
//
//	go test ./test/golden -update
package golden
