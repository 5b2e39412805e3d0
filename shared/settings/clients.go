package settings

import (
	"context"
	"errors"
	"fmt"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/data/aztables"
	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"

	"github.com/azroll/azroll/shared/azure"
	"github.com/azroll/azroll/shared/queue"
	"github.com/azroll/azroll/shared/queue/servicebus"
	"github.com/azroll/azroll/shared/state/store/table"
)

// A Sender sends to the controller's queue until it is closed.
type Sender interface {
	queue.Sender
	// Probe finds out whether the queue would take a message, and leaves none.
	Probe(ctx context.Context) error
	Close(ctx context.Context) error
}

// HasQueue reports whether the settings name a Service Bus namespace.
func (s Settings) HasQueue() bool { return s.bus != connection{variable: s.bus.variable} }

// Queue returns a sender to the controller's queue. It connects on the first Send.
func (s Settings) Queue() (Sender, error) {
	if s.bus.sandbox != "" {
		return restSender{url: s.bus.sandbox + "/" + s.QueueName + "/messages", clock: s.Clock}, nil
	}
	client, err := s.busClient()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.bus.variable, err)
	}
	sender, err := servicebus.New(client, s.QueueName, s.Clock)
	if err != nil {
		return nil, err
	}
	return busSender{sender, client}, nil
}

func (s Settings) busClient() (*azservicebus.Client, error) {
	switch {
	case s.bus.secret != "":
		client, err := azservicebus.NewClientFromConnectionString(s.bus.secret, nil)
		if err != nil { // The SDK's error may quote the key.
			return nil, errors.New("the connection string needs Endpoint, SharedAccessKeyName and SharedAccessKey")
		}
		return client, nil
	case s.bus.address == "":
		return nil, errNoBus
	}
	credential, err := s.dataCredential()
	if err != nil {
		return nil, err
	}
	return azservicebus.NewClient(s.bus.address, credential, nil)
}

// A busSender owns its client, whose Close also closes the sender.
type busSender struct {
	*servicebus.Sender
	client *azservicebus.Client
}

func (b busSender) Close(ctx context.Context) error { return b.client.Close(ctx) }

// HasTable reports whether the settings name a storage account.
func (s Settings) HasTable() bool { return s.storage != connection{variable: s.storage.variable} }

// Table returns the store in Table Storage. It makes no call.
func (s Settings) Table() (*table.Store, error) {
	account, err := s.tableAccount()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.storage.variable, err)
	}
	return table.New(account.NewClient(s.TableName)), nil
}

func (s Settings) tableAccount() (*aztables.ServiceClient, error) {
	// The SDK's own transport follows redirects, and waits for ever for an answer.
	options := table.ClientOptions(azure.Network(nil))
	switch {
	case s.storage.secret != "":
		account, err := aztables.NewServiceClientFromConnectionString(s.storage.secret, options)
		if err != nil { // The SDK's error may quote the key.
			return nil, errors.New("the connection string needs AccountName and an AccountKey in base64")
		}
		return account, nil
	case s.storage.address == "":
		return nil, errNoStorage
	}
	credential, err := s.dataCredential()
	if err != nil {
		return nil, err
	}
	return aztables.NewServiceClient(s.storage.address, credential, options)
}

// dataCredential is for the queue and the table. A shell that is set up for a
// sandbox must not reach a real controller by a variable left over from before.
func (s Settings) dataCredential() (azcore.TokenCredential, error) {
	if s.Simulated {
		return nil, fmt.Errorf("needs an Azure login, which azroll does not use while %s is on loopback", EnvARMEndpoint)
	}
	return s.identity.advising(adviceOther), nil
}
