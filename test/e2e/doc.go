// Package e2e tests the function app, unpacked from its zip, with everything around it:
// the stand-in Functions host, Azurite for Table Storage, an AMQP peer for the
// Service Bus client, and the simulated Azure over HTTP. It also runs real
// OpenTofu and the real CLI against the sandbox.
package e2e
